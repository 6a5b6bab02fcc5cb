-- For any host but the default one, the host and a tab go before a repo_key, a job_id,
-- a delivery's id and conversation, and the service of the host's outage.

-- +goose Up
-- issue tells an issue from the pull request with its number.
ALTER TABLE tasks ADD COLUMN issue BOOLEAN NOT NULL DEFAULT FALSE;

-- parent is the delivery that this one was expanded from.
ALTER TABLE deliveries ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX deliveries_by_parent ON deliveries (parent) WHERE parent <> '';
