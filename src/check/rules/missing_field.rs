use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a required field or parameter is absent",
    detail: "",
    example: "",
    next_step: "",
};
