// Package actiontest holds the tests of the Action's scripts in .ci.
package actiontest
