use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the configuration sets what the provider's schema marks computed-only",
    detail: "",
    example: "",
    next_step: "",
};
