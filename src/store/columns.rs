//! Column types that sqlx lacks, or reads too slowly.

use jiff::Timestamp;
use sqlx::{
    Decode, Postgres, Type,
    error::BoxDynError,
    postgres::{PgTypeInfo, PgValueFormat, PgValueRef, types::Oid},
};

use crate::error::Result;

/// A `timestamptz`.
#[derive(Clone, Copy, Debug)]
pub struct Stamp(pub Timestamp);

impl Stamp {
    /// RFC 3339 in UTC, for what belongs to no one system.
    pub fn utc(self) -> String {
        format!("{:.0}", self.0)
    }
}

impl From<Stamp> for Timestamp {
    fn from(stamp: Stamp) -> Self {
        stamp.0
    }
}

impl Type<Postgres> for Stamp {
    fn type_info() -> PgTypeInfo {
        const TIMESTAMPTZ: Oid = Oid(1184);
        PgTypeInfo::with_oid(TIMESTAMPTZ)
    }
}

impl Decode<'_, Postgres> for Stamp {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        const MICROSECONDS_FROM_1970_TO_2000: i64 = 946_684_800_000_000;
        let since_2000 = <i64 as Decode<Postgres>>::decode(value)?;
        Ok(Self(Timestamp::from_microsecond(since_2000.saturating_add(MICROSECONDS_FROM_1970_TO_2000))?))
    }
}

/// An `integer[]` without nulls. Counts come by the million, so this skips the general decoder's work on each.
pub struct Integers(Vec<i32>);

impl From<Integers> for Vec<i32> {
    fn from(integers: Integers) -> Self {
        integers.0
    }
}

impl Type<Postgres> for Integers {
    fn type_info() -> PgTypeInfo {
        <Vec<i32>>::type_info()
    }
}

impl Decode<'_, Postgres> for Integers {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        // In the binary form, five words describe the array; then each element is its length and its value.
        let (elements, rest) = value.as_bytes()?.get(20..).unwrap_or_default().as_chunks::<8>();
        if value.format() != PgValueFormat::Binary || !rest.is_empty() {
            return Err("expected a binary array of integers without nulls".into());
        }
        Ok(Self(elements.iter().map(|&element| u64::from_be_bytes(element) as i32).collect()))
    }
}
