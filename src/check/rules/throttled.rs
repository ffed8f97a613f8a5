use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "rate limited",
    detail: "",
    example: "",
    next_step: "",
};
