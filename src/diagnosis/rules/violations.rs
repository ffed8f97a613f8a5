//! The next step after each violation of Terraform's contract with providers.

use crate::diagnosis::failures::contract::ContractViolation;

pub fn help(violation: ContractViolation) -> String {
    let help = match violation {
        ContractViolation::RefreshOfGone => {
            "The object is gone, and the provider should drop it from the state. Until it does, use `terraform state rm`."
        }
        ContractViolation::DeleteOfGone => {
            "The object is gone already, which the provider should take for success. Until it does, use `terraform state rm`."
        }
        ContractViolation::ImpossibleUpdate(value) => {
            let what = value.map_or_else(
                || "this change".to_owned(),
                |value| format!("a change of `{}`", value.name()),
            );
            return format!(
                "The provider plans {what} as an update that it cannot make. Apply with `-replace`, and report it."
            );
        }
        ContractViolation::Unescaped(value) => {
            return format!(
                "The provider puts `{}` into the URL without escaping it. Report it.",
                value.name()
            );
        }
        ContractViolation::FailedUpgrade => {
            "The provider cannot read a state that an earlier version wrote. Go back to that version, and report it."
        }
        ContractViolation::UnusedImportId => {
            "The id to import is in none of the provider's requests. Report it."
        }
        ContractViolation::MissedMatch => {
            "The answer has exactly one object that fits. Report it to the provider."
        }
        ContractViolation::InternalError => {
            "This error comes from the provider's own code, and not from the API. Report it."
        }
    };
    help.to_owned()
}
