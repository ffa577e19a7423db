package place

import (
	"math/rand/v2"
	"testing"

	"github.com/allot/allot/resources"
)

func TestTheLastPickChangesNoPick(t *testing.T) {
	rooms := []string{
		"cpus:4;mem:4096", "cpus:1;mem:256", "cpus:0.5;mem:4096", "cpus(ml):4;mem:4096", "cpus(ml):1;cpus:4;mem:4096",
		"cpus:4;mem:4096;ports:[80-81]", "cpus:4;mem:4096;ports:[79-81]",
		"cpus:4;gpus[A100#0]:1", "cpus:4;gpus[A100#1]:0.5", "cpus:4;gpus[A100#0]:1;gpus[A100#1]:0.5",
	}
	shapes := []string{"cpus:1;mem:256", "cpus:2;mem:256", "cpus:1;ports:1", "cpus:1;gpus:0.5"}
	random := rand.New(rand.NewPCG(1, 2))
	var last LastPick
	var remembered int
	for range 2000 {
		room := resources.MustParse(rooms[random.IntN(len(rooms))])
		shape := resources.MustParse(shapes[random.IntN(len(shapes))]).Quantities()
		if last.shape.Equal(shape) {
			remembered++
		}
		want, wantFit := room.Pick(shape)
		got, fits := last.pick(room, &shape)
		if fits != wantFit || !got.Equal(want) {
			t.Fatalf("%v of %v: got %v, %v, want %v, %v", shape, room, got, fits, want, wantFit)
		}
	}
	if remembered < 300 {
		t.Errorf("only %d picks had the shape of the last", remembered)
	}
}
