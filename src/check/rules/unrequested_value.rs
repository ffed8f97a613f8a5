use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "not configured, yet a zero or empty value is sent",
    detail: "",
    example: "",
    next_step: "",
};
