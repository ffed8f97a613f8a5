use super::Explanation;

pub const EXPLANATION: Explanation = Explanation {
    summary: "the API returns a value with another type than was sent",
    detail: "",
    example: "",
    next_step: "",
};
