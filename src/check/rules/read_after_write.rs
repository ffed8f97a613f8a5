use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "not found, right after a successful create",
    detail: "",
    example: "",
    next_step: "",
};
