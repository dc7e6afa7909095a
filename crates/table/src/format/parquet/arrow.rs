//! What a writer built on Arrow keeps under `ARROW:schema`, because Parquet's own types cannot say it.
//!
//! The value is a FlatBuffer, laid out by Arrow's `Message.fbs` and `Schema.fbs`. Reading three of its facts here
//! saves building the Arrow crates.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::schema::{Hint, Hints};
use crate::limits::MAX_LINE_BYTES;

/// The places of fields in their tables.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_NAME: usize = 0;
const FIELD_TYPE_TAG: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_DICTIONARY: usize = 4;
const FIELD_CHILDREN: usize = 5;
const TIMESTAMP_ZONE: usize = 1;
const DURATION_UNIT: usize = 0;
/// Tags of the union `Type`.
const TIMESTAMP: u8 = 10;
const STRUCT: u8 = 13;
const DURATION: u8 = 18;

/// `None` if the schema is damaged.
pub(super) fn hints(encoded: &str) -> Option<Hints> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    // The message follows its length, and since Arrow 0.15 a marker before that.
    let bytes = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let schema = Place { bytes, at: 0 }.follow()?.field(MESSAGE_HEADER)?.follow()?;
    let mut structs = vec![(String::new(), schema.field(SCHEMA_FIELDS)?)];
    // Offsets may share their targets, so a few bytes can stand for any number of fields.
    let (mut hints, mut allowance) = (Hints::new(), MAX_LINE_BYTES);
    while let Some((prefix, fields)) = structs.pop() {
        for field in fields.tables()? {
            let field = field?;
            let path = prefix.clone() + field.field(FIELD_NAME).map_or(Some(""), Place::text)?;
            allowance = allowance.checked_sub(path.len() + size_of::<String>())?;
            let of_type = |place| field.field(FIELD_TYPE)?.follow()?.field(place);
            match field.field(FIELD_TYPE_TAG)?.read()? {
                [STRUCT] => structs.extend(field.field(FIELD_CHILDREN).map(|fields| (path + ".", fields))),
                [TIMESTAMP] => {
                    let zone = of_type(TIMESTAMP_ZONE).map_or(Some(""), Place::text)?;
                    allowance = allowance.checked_sub(zone.len())?;
                    hints.extend((!zone.is_empty()).then(|| (path, Hint::Zone(zone.into()))));
                }
                [DURATION] => {
                    // Seconds, milliseconds (the default), microseconds or nanoseconds.
                    let [unit] = of_type(DURATION_UNIT).map_or(Some([1]), Place::read)?;
                    let tick = [1_000_000_000, 1_000_000, 1_000, 1].get(usize::from(unit))?;
                    hints.insert(path, Hint::Duration(*tick));
                }
                _ => hints.extend(field.field(FIELD_DICTIONARY).map(|_| (path, Hint::Category))),
            }
        }
    }
    Some(hints)
}

/// A position in a FlatBuffer.
#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Place<'a> {
    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn size(self) -> Option<usize> {
        u32::from_le_bytes(self.read()?).try_into().ok()
    }

    fn after(self, bytes: usize) -> Option<Self> {
        Some(Self { at: self.at.checked_add(bytes)?, ..self })
    }

    /// What the offset here points to.
    fn follow(self) -> Option<Self> {
        self.after(self.size()?)
    }

    /// A field of the table here; `None` if it was left at its default.
    fn field(self, place: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read()?).try_into().ok()?;
        let directory = Self { at: self.at.checked_sub_signed(back)?, ..self };
        let entry = |at: usize| Some(usize::from(u16::from_le_bytes(directory.after(at)?.read()?)));
        let at = 4 + 2 * place;
        (at < entry(0)?).then_some(())?;
        self.after(entry(at).filter(|&offset| offset > 0)?)
    }

    /// The string that the offset here points to.
    fn text(self) -> Option<&'a str> {
        let string = self.follow()?;
        str::from_utf8(self.bytes.get(string.after(4)?.at..)?.get(..string.size()?)?).ok()
    }

    /// The tables in the vector that the offset here points to.
    fn tables(self) -> Option<impl Iterator<Item = Option<Self>>> {
        let vector = self.follow()?;
        Some((1..=vector.size()?).map(move |index| vector.after(index.checked_mul(4)?)?.follow()))
    }
}
