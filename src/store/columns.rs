//! Column types that sqlx lacks.

use jiff::Timestamp;
use sqlx::{
    Decode, Postgres, Type,
    error::BoxDynError,
    postgres::{PgTypeInfo, PgValueRef, types::Oid},
};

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
