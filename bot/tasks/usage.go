package tasks

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// A task starts with no less than this, unless the day has less left. It waits for
// that much, so that it does not stop halfway through a review.
const (
	minReservedTokens = 500_000
	minReservedCost   = 2 * billionthsPerDollar
)

const billionthsPerDollar = 1e9

func billionths(dollars float64) int64 {
	return int64(math.Round(min(dollars, 1e9) * billionthsPerDollar))
}

func fromBillionths(cost int64) float64 { return float64(cost) / billionthsPerDollar }

var errAllReserved = errors.New("running tasks have reserved what is left of the daily cap")

// dailyCap is a cap on tokens or on cost.
type dailyCap struct {
	total, perRepository int64
	// least and most bound one task's share. A most of zero is no bound.
	least, most int64
	// spent and reserved are the SQL that counts them, in daily_usage and in tasks.
	spent, reserved string
	// key is the operator's, and format writes an amount for people.
	key    string
	format func(int64) string
}

// reserve sets what a task may spend under the daily caps. It sets zero where there
// is no cap, and for a task that calls no model.
func (tx *writeTx) reserve(r *record) error {
	opts := tx.q.opts
	tokens, tokensErr := tx.share(r, dailyCap{
		total: int64(opts.DailyTokens.Total), perRepository: int64(opts.DailyTokens.PerRepository),
		least: minReservedTokens, most: int64(r.Job.MaxTokens), spent: "input_tokens + output_tokens", reserved: "reserved",
		key: "dailyTokens", format: func(tokens int64) string { return fmt.Sprintf("%d tokens", tokens) },
	})
	cost, costErr := tx.share(r, dailyCap{
		total: billionths(opts.DailyCost.Total), perRepository: billionths(opts.DailyCost.PerRepository),
		least: minReservedCost, most: billionths(r.Job.MaxCost), spent: "cost", reserved: "reserved_cost",
		key: "dailyCost", format: func(cost int64) string { return reviewkit.Cost{Dollars: fromBillionths(cost)}.String() },
	})
	r.Reserved, r.ReservedCost = int(tokens), cost
	return cmp.Or(tokensErr, costErr)
}

// share gives a task half of what is unreserved, so that others can run beside it.
func (tx *writeTx) share(r *record, daily dailyCap) (int64, error) {
	if daily.total == 0 && daily.perRepository == 0 || r.Job.Kind == bot.JobRefresh {
		return 0, nil
	}
	share, wait := cmp.Or(daily.most, math.MaxInt64), false
	for _, limit := range []struct {
		amount      int64
		repo, scope string
	}{{daily.total, "", "all repositories"}, {daily.perRepository, tx.repoKey(r.Job.Host, r.Task.Repo), r.Task.Repo}} {
		if limit.amount == 0 {
			continue
		}
		var spent, reserved int64
		err := tx.row(`SELECT
			(SELECT CAST(coalesce(sum(`+daily.spent+`), 0) AS BIGINT) FROM daily_usage WHERE day = $1 AND $2 IN ('', repo_key)),
			(SELECT CAST(coalesce(sum(`+daily.reserved+`), 0) AS BIGINT) FROM tasks WHERE phase = 'held' AND $2 IN ('', repo_key))`,
			tx.now.Format(time.DateOnly), limit.repo).Scan(&spent, &reserved)
		if err != nil {
			return 0, err
		}
		left := limit.amount - spent
		if left <= 0 {
			return 0, reviewkit.Errorf(reviewkit.ErrForbidden,
				"the daily cap of %s for %s is spent: wait until 00:00 UTC, or raise %s in the operator's config", daily.format(limit.amount), limit.scope, daily.key)
		}
		free, least := left-reserved, min(left, daily.least)
		share, wait = min(share, max(free/2, least)), wait || free < least
	}
	if wait {
		return 0, errAllReserved
	}
	return share, nil
}

// charge adds the part of an attempt's total that was not counted yet to the
// task's usage and the day's.
func (tx *writeTx) charge(r *record, total reviewkit.Usage) error {
	added := reviewkit.Usage{
		Calls:            total.Calls - r.Counted.Calls,
		InputTokens:      total.InputTokens - r.Counted.InputTokens,
		CachedTokens:     total.CachedTokens - r.Counted.CachedTokens,
		CacheWriteTokens: total.CacheWriteTokens - r.Counted.CacheWriteTokens,
		OutputTokens:     total.OutputTokens - r.Counted.OutputTokens,
		ReasoningTokens:  total.ReasoningTokens - r.Counted.ReasoningTokens,
		Cost:             total.Cost.Add(reviewkit.Cost{Dollars: -r.Counted.Cost.Dollars}),
		Models:           total.Models,
	}
	cost := billionths(added.Cost.Dollars)
	r.Counted, r.Task.Usage = total, r.Task.Usage.Add(added)
	r.Reserved, r.ReservedCost = max(r.Reserved-added.Tokens(), 0), max(r.ReservedCost-cost, 0)
	return tx.exec(`INSERT INTO daily_usage AS u
		(day, repo_key, calls, input_tokens, cached_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, unpriced)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (day, repo_key) DO UPDATE SET
		calls = u.calls + $3, input_tokens = u.input_tokens + $4, cached_tokens = u.cached_tokens + $5,
		cache_write_tokens = u.cache_write_tokens + $6, output_tokens = u.output_tokens + $7,
		reasoning_tokens = u.reasoning_tokens + $8, cost = u.cost + $9, unpriced = u.unpriced OR $10`,
		tx.now.Format(time.DateOnly), tx.repoKey(r.Job.Host, r.Task.Repo), added.Calls, added.InputTokens, added.CachedTokens, added.CacheWriteTokens,
		added.OutputTokens, added.ReasoningTokens, cost, added.Cost.Unknown)
}

// Usage returns what each repository, named in lower case, has cost on the day of
// since and each later day, oldest first. Pruning does not touch it.
func (q *Queue) Usage(ctx context.Context, since time.Time) ([]bot.DailyUsage, error) {
	days, err := collect(q.read(ctx), func(rows *sql.Rows, d *bot.DailyUsage) error {
		u := &d.Usage
		var cost int64
		err := rows.Scan(&d.Day, &d.Repo, &u.Calls, &u.InputTokens, &u.CachedTokens, &u.CacheWriteTokens, &u.OutputTokens, &u.ReasoningTokens, &cost, &u.Cost.Unknown)
		d.Host, d.Repo = q.keys.splitKey(d.Repo)
		u.Cost = u.Cost.Add(reviewkit.Cost{Dollars: fromBillionths(cost)})
		return err
	}, `SELECT day, repo_key, calls, input_tokens, cached_tokens, cache_write_tokens, output_tokens, reasoning_tokens, cost, unpriced
		FROM daily_usage WHERE day >= $1 ORDER BY day, repo_key`, since.UTC().Format(time.DateOnly))
	return days, unavailable(err)
}
