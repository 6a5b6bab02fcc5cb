package cli

import (
	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/setup"
)

func (a *app) operatorPath() string { return a.variable(setup.OperatorVariable) }

// loadOperator reads the operator's file, if there is one. It comes before any
// other configuration is read.
func (a *app) loadOperator() (err error) {
	a.operator, err = setup.Operator(a.env.Getenv, nil)
	return err
}

func (a *app) isLive() bool {
	return a.operator.Mode != config.ModeOff && a.operator.Mode != config.ModeShadow
}

func (a *app) checkPost(post bool) error {
	if post && !a.isLive() {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "%s sets the mode %s, which forbids --post: leave out the flag, or set the mode to live",
			a.operatorPath(), a.operator.Mode)
	}
	return nil
}
