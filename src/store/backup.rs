//! The whole database as one file: a zip of `backup.json` and each table in the text form of `COPY`.
//!
//! That form is the same in every version of PostgreSQL, and needs none of its client programs.

use std::{
    collections::BTreeMap,
    io::{Read, Seek, Write},
};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::{audit, connection::MIGRATIONS, locks};

const MANIFEST: &str = "backup.json";
const FORMAT_VERSION: u32 = 1;
const CHUNK_BYTES: u64 = 1 << 20;

/// Every table of the present schema, each after those that it refers to. Others in the database are left alone.
pub const TABLES: &[&str] = &[
    "systems",
    "changes",
    "stations",
    "imports",
    "import_days",
    "counts",
    "weather",
    "calendar_days",
    "models",
    "artifacts",
    "promotions",
    "issued_forecasts",
    "jobs",
    "keys",
    "audit",
    "closures",
    "feed_closures",
    "confirmations",
    "station_journals",
    "station_entries",
    "station_checkpoints",
    "dockless_stations",
    "districts",
    "risk_scores",
    "stock_ids",
    "stock_polls",
    "stock_hours",
];

/// Tables that only older schemas, and so older backups, have. No other refers to them.
const FORMER_TABLES: &[&str] = &["stock", "stock_history"];

/// Whatever else the migrations make.
const DROP_THE_REST: &str = "drop table _sqlx_migrations; drop function refuse_update";
const DROP_VIEWS: &str = "drop view if exists station_hours";

/// What a backup holds.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format_version: u32,
    /// The number of the newest migration that the tables have been through.
    schema: i64,
    pub taken_at: Timestamp,
    pub systems: Vec<String>,
    /// By table: the last id that was given out, which may be that of a deleted row.
    last_ids: BTreeMap<String, i64>,
}

/// Writes the database as it is at one moment. Servers may keep running.
pub async fn write(connection: &mut PgConnection, file: impl Write + Seek) -> Result<Manifest> {
    let mut db = connection.begin_with("begin isolation level repeatable read, read only").await?;
    let schema = schema(&mut db).await?.context("this database holds nothing of dockcast's")?;
    let (mut zip, mut last_ids) = (ZipWriter::new(file), BTreeMap::new());
    let options = SimpleFileOptions::default().large_file(true).compression_level(Some(2));
    for table in tables(&mut db).await? {
        zip.start_file(member(&table), options)?;
        let mut rows = db.copy_out_raw(&format!("copy {table} to stdout")).await?;
        while let Some(row) = rows.try_next().await? {
            zip.write_all(&row)?;
        }
        drop(rows);
        let query = sqlx::query_scalar(
            "select pg_sequence_last_value(pg_get_serial_sequence($1, attname)) from pg_attribute
             where attrelid = $1::regclass and attidentity <> ''",
        );
        let last_id: Option<Option<i64>> = query.bind(&table).fetch_optional(&mut *db).await?;
        last_ids.extend(last_id.flatten().map(|id| (table, id)));
    }
    let systems = sqlx::query_scalar("select slug from systems order by slug").fetch_all(&mut *db).await?;
    let manifest =
        Manifest { format_version: FORMAT_VERSION, schema, taken_at: Timestamp::now(), systems, last_ids };
    zip.start_file(MANIFEST, options)?;
    serde_json::to_writer_pretty(&mut zip, &manifest)?;
    zip.finish()?;
    Ok(manifest)
}

/// A backup file, opened.
pub struct Backup<F> {
    zip: ZipArchive<F>,
    pub manifest: Manifest,
}

impl<F: Read + Seek> Backup<F> {
    pub fn open(file: F) -> Result<Self> {
        const NOT_A_BACKUP: &str = "this is not a whole file from `dockcast backup`";
        let mut zip = ZipArchive::new(file).context(NOT_A_BACKUP)?;
        let manifest: Manifest =
            serde_json::from_reader(zip.by_name(MANIFEST).context(NOT_A_BACKUP)?).context(NOT_A_BACKUP)?;
        ensure!(
            manifest.format_version <= FORMAT_VERSION && MIGRATIONS.version_exists(manifest.schema),
            "this backup is from a newer release of dockcast; restore it with that one"
        );
        Ok(Self { zip, manifest })
    }

    /// Makes the database what the backup holds, and migrates it, all in one transaction.
    pub async fn restore(&mut self, connection: &mut PgConnection, replace: bool) -> Result<()> {
        let mut db = connection.begin().await?;
        ensure!(
            locks::exclude_servers(&mut *db).await?,
            "a server is running on this database; stop every server first"
        );
        if let Some(present) = schema(&mut db).await? {
            // A server's first start makes a key, which is nobody's work.
            let query = sqlx::query_scalar(
                "select exists (select from systems) or exists (select from audit where actor <> 'the server')",
            );
            let holds_data: bool = query.fetch_one(&mut *db).await?;
            ensure!(
                replace || !holds_data,
                "this database already holds data; add --replace to lose it for the backup's"
            );
            if present > self.manifest.schema {
                let tables = tables(&mut db).await?.join(", ");
                let statements = format!("{DROP_VIEWS}; drop table {tables}; {DROP_THE_REST}");
                (sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut *db).await).context(
                    "the tables must be made anew for this older backup; restore into an empty database",
                )?;
            }
        }
        MIGRATIONS.run_to(self.manifest.schema, &mut *db).await?;
        let tables = tables(&mut db).await?;
        sqlx::raw_sql(AssertSqlSafe(format!("truncate {}", tables.join(", ")))).execute(&mut *db).await?;
        for table in &tables {
            self.load(&mut db, table).await.with_context(|| format!("cannot restore the table {table}"))?;
        }
        // Checks that wait for the commit would keep a migration from altering their tables.
        sqlx::query("set constraints all immediate").execute(&mut *db).await?;
        MIGRATIONS.run(&mut *db).await?;
        super::stations::fill_listed_ids(&mut db).await?;
        // Clients hold ETags of revisions that came after the backup. Counting on from the clock gives none of them twice.
        let query = sqlx::query(
            "update systems set revision = greatest(revision + 1, extract(epoch from now()) * 1e6)",
        );
        query.execute(&mut *db).await?;
        let action = format!("restored the backup of {:.0}", self.manifest.taken_at);
        audit::record(&mut *db, None, "the command line", &action).await?;
        Ok(db.commit().await?)
    }

    async fn load(&mut self, db: &mut PgConnection, table: &str) -> Result<()> {
        let mut rows = self.zip.by_name(&member(table))?;
        let mut copy = db.copy_in_raw(&format!("copy {table} from stdin")).await?;
        let mut chunk = Vec::new();
        while rows.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk).context("the backup is damaged")? > 0 {
            copy.send(&chunk[..]).await?;
            chunk.clear();
        }
        copy.finish().await?;
        // A rollback does not undo `setval`, so it only ever moves forward.
        let query = sqlx::query(
            "select setval(sequence, greatest($2, pg_sequence_last_value(sequence)))
             from (select pg_get_serial_sequence($1, attname) as sequence from pg_attribute
                   where attrelid = $1::regclass and attidentity <> '') as identities",
        );
        if let Some(last_id) = self.manifest.last_ids.get(table) {
            query.bind(table).bind(last_id).execute(db).await?;
        }
        Ok(())
    }
}

fn member(table: &str) -> String {
    format!("{table}.tsv")
}

/// The number of the database's newest migration, if it has had any.
async fn schema(db: &mut PgConnection) -> Result<Option<i64>> {
    let query = sqlx::query_scalar("select to_regclass('_sqlx_migrations') is not null");
    if !query.fetch_one(&mut *db).await? {
        return Ok(None);
    }
    let newest: Option<i64> =
        sqlx::query_scalar("select max(version) from _sqlx_migrations").fetch_one(db).await?;
    ensure!(
        newest.is_none_or(|version| MIGRATIONS.version_exists(version)),
        "this database is from a newer release of dockcast; use that one, or an empty database"
    );
    Ok(newest)
}

/// Those of `TABLES` and `FORMER_TABLES` that the database's schema has.
async fn tables(db: &mut PgConnection) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select name from unnest($1::text[]) with ordinality as tables (name, place)
         where to_regclass(name) is not null order by place",
    );
    Ok(query.bind([TABLES, FORMER_TABLES].concat()).fetch_all(db).await?)
}
