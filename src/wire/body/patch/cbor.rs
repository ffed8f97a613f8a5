//! The body is encoded afresh, with its tags and byte strings.

use ciborium::Value as Cbor;

use super::Step;
use crate::wire::body::pointer;

pub(super) fn apply(content: &[u8], place: &str, step: Step) -> Option<Vec<u8>> {
    let mut root: Cbor = ciborium::from_reader(content).ok()?;
    match step {
        Step::Replace(new) => *find(&mut root, place)? = Cbor::serialized(new).ok()?,
        Step::Add(name, new) => match find(&mut root, place)? {
            Cbor::Map(fields) => fields.push((name.into(), Cbor::serialized(new).ok()?)),
            other => other.as_array_mut()?.push(Cbor::serialized(new).ok()?),
        },
        Step::Rename(_) | Step::Remove => {
            let (parent, key) = pointer::split_last(place)?;
            let parent = find(&mut root, parent)?;
            let index = position(parent, &key)?;
            match (parent, step) {
                (Cbor::Map(fields), Step::Rename(name)) => fields[index].0 = name.into(),
                (Cbor::Map(fields), _) => drop(fields.remove(index)),
                (other, _) => drop(other.as_array_mut()?.remove(index)),
            }
        }
    }
    let mut encoded = Vec::new();
    ciborium::into_writer(&root, &mut encoded).ok()?;
    Some(encoded)
}

fn find<'a>(root: &'a mut Cbor, place: &str) -> Option<&'a mut Cbor> {
    pointer::segments(place).try_fold(untagged(root), |parent, key| {
        let index = position(parent, &key)?;
        Some(untagged(match parent {
            Cbor::Map(fields) => &mut fields[index].1,
            other => &mut other.as_array_mut()?[index],
        }))
    })
}

fn position(parent: &Cbor, key: &str) -> Option<usize> {
    match parent {
        Cbor::Map(fields) => fields.iter().rposition(|(k, _)| k.as_text() == Some(key)),
        Cbor::Array(items) => key.parse().ok().filter(|index| *index < items.len()),
        _ => None,
    }
}

fn untagged(value: &mut Cbor) -> &mut Cbor {
    match value {
        Cbor::Tag(_, inner) => untagged(inner),
        plain => plain,
    }
}
