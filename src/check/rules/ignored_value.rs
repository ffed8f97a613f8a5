use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returns another value than was sent, or none",
    detail: "",
    example: "",
    next_step: "",
};
