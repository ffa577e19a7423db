// Package revocable decides how much of an agent's allocated but unused
// resources can be lent, and what to do when their owners want them back.
//
// An [Estimator] turns usage samples into the agent's revocable total.
// [NewPredictive] makes the default one. A [Controller] turns the same samples
// into corrections of revocable work. [NewPressureController] makes the default one.
//
// Keep one of each for every agent: they hold its history, and are not safe for
// concurrent use. The package reads no machine and no clock.
package revocable
