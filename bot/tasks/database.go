package tasks

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/reviewkit/reviewkit"
)

//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "reviewkit_migrations"

// database hides what differs between SQLite and PostgreSQL.
type database struct {
	*sql.DB
	driver  riverdriver.Driver[*sql.Tx]
	dialect goose.Dialect
	// begin is the first statement of every write transaction. It waits for other
	// writers, so that both databases behave alike, and returns the time on a clock
	// that all instances share.
	begin string
	// hasTable counts the tables of a given name.
	hasTable string
	// prepare runs before migrating, once the schema is known not to be from a newer version.
	prepare string
	// lockSchema keeps other instances from migrating at the same time.
	lockSchema func(context.Context) (unlock func(), err error)
}

func openDatabase(ctx context.Context, address string, lease time.Duration) (db *database, err error) {
	switch {
	case strings.HasPrefix(address, "postgres://"), strings.HasPrefix(address, "postgresql://"):
		db, err = openPostgres(address, lease)
	case address == "", address == ":memory:", strings.Contains(address, "://"):
		err = reviewkit.Errorf(reviewkit.ErrInvalid, "the database must be the path of a SQLite file, or a postgres:// URL")
	default:
		db, err = openSQLite(address)
	}
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx); err != nil {
		_ = db.Close()
		return nil, unavailable(err)
	}
	return db, nil
}

func openSQLite(path string) (*database, error) {
	// SQLite would let everyone read a new file, and reports quote private code.
	// An existing one is not opened here: closing it would drop this process's locks.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !os.IsExist(err) {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "cannot create the database: %w: name a file in a writable folder", err)
	}
	pool, err := sql.Open("sqlite", "file:"+url.PathEscape(filepath.ToSlash(path))+
		"?_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)")
	if err != nil {
		return nil, unavailable(err)
	}
	pool.SetMaxOpenConns(1)
	return &database{
		DB: pool, driver: riversqlite.New(pool), dialect: goose.DialectSQLite3,
		begin:    `SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
		hasTable: `SELECT count(*) FROM sqlite_master WHERE name = $1`,
		prepare:  `PRAGMA journal_mode = WAL`,
		lockSchema: func(ctx context.Context) (func(), error) {
			lock := flock.New(path + ".lock")
			_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
			return func() { _ = lock.Close() }, err
		},
	}, nil
}

func openPostgres(address string, lease time.Duration) (*database, error) {
	settings, err := pgx.ParseConfig(address)
	if err != nil {
		// The driver's message may quote the password.
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the database's URL is malformed: use postgres://user:password@host:port/name")
	}
	// Behind a pooler such as PgBouncer, nothing outlasts a transaction: no prepared
	// statement, setting or lock.
	if !strings.Contains(address, "default_query_exec_mode=") {
		settings.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	// An instance that freezes in a transaction must not keep the others from renewing
	// their leases.
	idleLimit := strconv.FormatInt(max(lease/3, 2*time.Second).Milliseconds(), 10)
	pool := stdlib.OpenDB(*settings)
	pool.SetMaxOpenConns(10)
	pool.SetMaxIdleConns(10)
	pool.SetConnMaxIdleTime(time.Minute)
	// The keys of the advisory locks are arbitrary, but every version must use the same.
	return &database{
		DB: pool, driver: riverdatabasesql.New(pool), dialect: goose.DialectPostgres,
		begin: `SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint FROM pg_advisory_xact_lock(1919642996, 1),
			set_config('idle_in_transaction_session_timeout', '` + idleLimit + `', TRUE)`,
		hasTable: `SELECT count(to_regclass($1))`,
		lockSchema: func(ctx context.Context) (func(), error) {
			conn, err := pgx.ConnectConfig(ctx, settings)
			if err != nil {
				return nil, err
			}
			unlock := func() { _ = conn.Close(context.WithoutCancel(ctx)) }
			// Closing the connection ends the transaction, and so frees the lock.
			if _, err = conn.Exec(ctx, `BEGIN; SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(1919642996, 2)`); err != nil {
				unlock()
			}
			return unlock, err
		},
	}, nil
}

func (db *database) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(db.dialect, db.DB, files, goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	rivers, err := rivermigrate.New(db.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	unlock, err := db.lockSchema(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	if err := db.refuseNewer(ctx, versionTable, "version_id", len(ours.ListSources())); err != nil {
		return err
	}
	if err := db.refuseNewer(ctx, "river_migration", "version", len(rivers.AllVersions())); err != nil {
		return err
	}
	if db.prepare != "" {
		if _, err := db.ExecContext(ctx, db.prepare); err != nil {
			return err
		}
	}
	if _, err := rivers.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}

func (db *database) refuseNewer(ctx context.Context, table, column string, known int) error {
	s := session{ctx: ctx, conn: db}
	if found, err := s.number(db.hasTable, table); err != nil || found == 0 {
		return err
	}
	version, err := s.number(`SELECT coalesce(max(` + column + `), 0) FROM ` + table)
	if err == nil && version > known {
		return reviewkit.Errorf(reviewkit.ErrConflict,
			"the database is from a newer version (%s is at %d, and this one knows %d): upgrade, or restore a backup", table, version, known)
	}
	return err
}
