//! Resources by unit and by module.

use indexmap::IndexMap;

use super::Activity;

/// The resources of a unit, or those that stand directly in one instance of a module.
#[derive(Debug, Default)]
pub struct ResourceGroup {
    /// How the labels of its resources start, such as `prod:` or `prod:module.vpc.`.
    pub prefix: String,
    /// The unit or the module alone.
    pub name: String,
    /// The index of a module's unit.
    pub parent: Option<usize>,
    /// Indexes of activities, the most urgent first. A unit has those of its modules too.
    pub members: Vec<usize>,
}

/// Tells each resource its innermost group. A unit comes before its modules.
pub(super) fn assign(resources: &mut [Activity], has_units: bool) -> Vec<ResourceGroup> {
    let mut groups = IndexMap::<String, ResourceGroup>::new();
    for (index, resource) in resources.iter_mut().enumerate() {
        let label = &resource.label;
        let (unit_end, module_end) = prefixes(label, has_units);
        for (start, end) in [(0, unit_end), (unit_end, module_end)] {
            if start == end {
                continue;
            }
            let entry = groups.entry(label[..end].to_owned());
            let parent = resource.group.replace(entry.index());
            let group = entry.or_insert_with(|| ResourceGroup {
                prefix: label[..end].to_owned(),
                name: label[start..end - 1].to_owned(),
                parent,
                members: Vec::new(),
            });
            group.members.push(index);
        }
    }
    groups.into_values().collect()
}

/// Where the unit ends in a label, and where its modules do. Each includes its separator.
pub(super) fn prefixes(label: &str, has_units: bool) -> (usize, usize) {
    let colon = label
        .find([':', '"'])
        .filter(|at| label[*at..].starts_with(':'));
    let unit_end = match colon {
        Some(colon) if has_units => colon + 1,
        _ => 0,
    };
    let mut end = unit_end;
    while let Some(length) = label[end..].strip_prefix("module.").and_then(step_length) {
        end += "module.".len() + length;
    }
    (unit_end, end)
}

/// The length of a name with its key and the dot after it, such as `zone["a.b"].`.
fn step_length(address: &str) -> Option<usize> {
    let (mut quoted, mut escaped) = (false, false);
    for (at, character) in address.char_indices() {
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = quoted,
            '"' => quoted = !quoted,
            '.' if !quoted => return Some(at + 1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_split_outside_its_keys() {
        for (parts, has_units) in [
            (["", "", "a_b.module"], false),
            (["", r#"module.a["x\".y"].module.b[0]."#, "data.c.d"], false),
            (["live/é:", "module.a.", r#"c.d["e:f"]"#], true),
            (["", "", r#"c.d["e:module.f.g"]"#], true),
            (["", "", r#"module.a["torn."#], false),
        ] {
            let (unit, module) = (parts[0].len(), parts[1].len());
            assert_eq!(prefixes(&parts.concat(), has_units), (unit, unit + module));
        }
    }
}
