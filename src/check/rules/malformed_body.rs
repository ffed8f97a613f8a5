use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the body does not parse as what it claims to be",
    detail: "",
    example: "",
    next_step: "",
};
