package move

import (
	"fmt"
	"maps"
)

// A move copies the connector to the target as stopped, stops the original, copies the offsets, deletes the original, and
// starts the copy. So the copy starts only when the original is gone, and until then the original alone has the true offsets.

// state sums up the status of a connector and its tasks.
type state string

const (
	// changing means that the connector has no worker yet, or that its tasks have not followed it.
	changing state = ""
	running  state = "RUNNING"
	paused   state = "PAUSED"
	stopped  state = "STOPPED"
	failed   state = "FAILED"
)

// view is what one cluster shows of the connector.
type view struct {
	address string
	exists  bool
	mark    mark
	state   state
	// trace says why the connector or a task is not running, if the cluster tells.
	trace   string
	offsets offsets
}

// refusal is an error that trying again will not mend.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// course is what a run of the command has to do.
type course uint8

const (
	alreadyThere course = iota
	// forward moves the connector as asked, or finishes doing so.
	forward
	// backward finishes a move in the other direction, which is past the point where it can be cancelled.
	backward
	// cancelBackward gives up a move in the other direction, which leaves the connector where it is wanted.
	cancelBackward
)

// chooseCourse decides from the views of the clusters that --from and --to name.
func chooseCourse(from, to view) (course, error) {
	for _, pair := range [][2]view{{from, to}, {to, from}} {
		// Only the cluster that the copy comes from can show that the original is gone.
		if here, other := pair[0], pair[1]; here.mark.isSet() && here.mark.origin != other.address {
			return 0, refuse("its move from %s to %s is unfinished; run the command with those two URLs first", here.mark.origin, here.address)
		}
	}
	switch {
	case !from.exists && !to.exists:
		return 0, refuse("neither cluster has a connector of that name")
	case from.mark.isSet() && to.mark.isSet() && from.mark.back == to.mark.back:
		return 0, refuse("both clusters have it with the setting %s, so it is unclear which has its offsets; delete the one that is out of date", markKey)
	case from.mark.back:
		return backward, nil
	case to.mark.isSet():
		return forward, nil
	case from.mark.isSet() && to.exists:
		return cancelBackward, nil
	case from.mark.isSet():
		return backward, nil
	case !from.exists:
		return alreadyThere, nil
	case to.exists:
		return 0, refuse("both URLs show a connector of that name. If they are two workers of one cluster, there is nothing to move. " +
			"Otherwise delete the connector on the cluster where it is not wanted")
	}
	return forward, nil
}

// step is one thing that a move does. Any of them may be repeated.
type step string

const (
	writeCopy      step = "write the stopped copy"
	awaitCopy      step = "wait for the copy to show as stopped"
	stopOriginal   step = "stop the original"
	awaitStop      step = "wait for the original's tasks to end"
	checkOffsets   step = "check the final offsets"
	copyOffsets    step = "copy the offsets"
	deleteOriginal step = "delete the original"
	startCopy      step = "start the copy"
	awaitProgress  step = "wait for its first progress"
	moveBack       step = "move it back"
	removeMark     step = "remove the setting " + markKey
	finished       step = "finished"
)

// progress is what this run has done. A run trusts no step of an earlier one, since a status can lag behind a request.
type progress struct {
	done map[step]bool
	// advanced means that the copy committed a new offset a moment ago or earlier, and waited that the time for that is over.
	advanced, waited bool
}

// nextStep decides what a move from origin to target does next. It does no I/O.
func nextStep(origin, target view, p progress) (step, error) {
	if !origin.exists {
		return nextStepAtTarget(target, p)
	}
	switch {
	case target.exists && !target.mark.isSet():
		return "", refuse("someone has created a connector of that name on %s; delete one of the two", target.address)
	case target.exists && target.state != stopped && target.state != changing:
		return "", refuse("the copy on %s has been started, though %s has the connector too; delete one of the two", target.address, origin.address)
	case !p.done[writeCopy]:
		return writeCopy, nil
	case !target.exists || target.state != stopped:
		return awaitCopy, nil
	case !p.done[stopOriginal]:
		return stopOriginal, nil
	case origin.state != stopped:
		return awaitStop, nil
	case !p.done[checkOffsets]:
		return checkOffsets, nil
	case !maps.Equal(origin.offsets, target.offsets):
		// They are equal from the start if the clusters share a sink's group. Writing them would then erase the commits' metadata.
		return copyOffsets, nil
	}
	return deleteOriginal, nil
}

func nextStepAtTarget(target view, p progress) (step, error) {
	wanted := target.mark.state
	switch {
	case !target.exists:
		return "", refuse("someone has deleted the connector from both clusters")
	case !target.mark.isSet():
		return finished, nil
	case wanted == stopped, p.done[removeMark]:
		return removeMark, nil
	case !p.done[startCopy]:
		return startCopy, nil
	case wanted == paused && target.state == paused,
		wanted != paused && target.state == running && (p.waited || p.advanced):
		return removeMark, nil
	case target.state != failed && !p.waited:
		return awaitProgress, nil
	case wanted == failed || target.mark.back: // It did not work on the other cluster either.
		return removeMark, nil
	}
	return moveBack, nil
}

// markFor returns the mark that the copy must have.
func markFor(origin, target view) mark {
	switch {
	case origin.mark.isSet():
		return mark{state: origin.mark.state, back: true, origin: origin.address}
	case target.mark.isSet() && (origin.state == stopped || origin.state == changing): // An earlier run has stopped it.
		return target.mark
	}
	return mark{state: origin.state, origin: origin.address}
}
