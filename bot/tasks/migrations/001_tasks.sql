-- One schema serves SQLite and PostgreSQL. Times are Unix milliseconds, and
-- repo_key is the repository's name in lower case.

-- +goose Up
CREATE TABLE tasks (
    seq         BIGINT NOT NULL UNIQUE,
    id          TEXT PRIMARY KEY,
    kind        TEXT NOT NULL,
    repo_key    TEXT NOT NULL,
    number      BIGINT NOT NULL,
    lane        TEXT NOT NULL,
    takes_turns BOOLEAN NOT NULL,
    round       BIGINT NOT NULL,
    status      TEXT NOT NULL,
    phase       TEXT NOT NULL,
    not_before  BIGINT NOT NULL,
    reserved    BIGINT NOT NULL,
    owes_word   BOOLEAN NOT NULL,
    created_at  BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    state       TEXT NOT NULL
);
CREATE INDEX tasks_by_conversation ON tasks (repo_key, number, seq);
CREATE INDEX tasks_by_phase ON tasks (phase, lane, round, seq);
CREATE INDEX tasks_by_status ON tasks (status, seq);
CREATE INDEX tasks_open ON tasks (repo_key, number, seq) WHERE phase <> 'over';

CREATE TABLE task_results (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE,
    result  TEXT NOT NULL
);

CREATE TABLE task_updates (
    task_id  TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    revision BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (task_id, revision)
);

-- The task that last took on each ID that Accept gave to a job.
CREATE TABLE task_keys (
    job_id  TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE
);
CREATE INDEX task_keys_by_task ON task_keys (task_id);

CREATE TABLE deliveries (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    seq          BIGINT NOT NULL,
    status       TEXT NOT NULL,
    activity     TEXT NOT NULL,
    task_id      TEXT NOT NULL,
    received_at  BIGINT NOT NULL
);
CREATE INDEX deliveries_pending ON deliveries (conversation, seq) WHERE status = 'pending';
CREATE INDEX deliveries_by_age ON deliveries (received_at);

CREATE TABLE leases (
    job_id  BIGINT PRIMARY KEY,
    expires BIGINT NOT NULL
);

CREATE TABLE daily_usage (
    day                TEXT NOT NULL,
    repo_key           TEXT NOT NULL,
    calls              BIGINT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    cached_tokens      BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    PRIMARY KEY (day, repo_key)
);
