use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a value has another type than the schema asks",
    detail: "",
    example: "",
    next_step: "",
};
