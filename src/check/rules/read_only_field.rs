use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "a request sets what only the server may",
    detail: "",
    example: "",
    next_step: "",
};
