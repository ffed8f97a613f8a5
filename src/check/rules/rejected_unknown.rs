use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the provider's validation refused a value that was not yet known",
    detail: "",
    example: "",
    next_step: "",
};
