use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "sent, but not as configured",
    detail: "",
    example: "",
    next_step: "",
};
