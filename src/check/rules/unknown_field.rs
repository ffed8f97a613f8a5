use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the schema does not know the field",
    detail: "",
    example: "",
    next_step: "",
};
