use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "any other failure of a resource that made no request",
    detail: "",
    example: "",
    next_step: "",
};
