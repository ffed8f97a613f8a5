use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "configured, never sent",
    detail: "",
    example: "",
    next_step: "",
};
