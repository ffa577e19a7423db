package resources_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/resources"
)

type converter = func(resources.Resources) (resources.Conversion, error)

func with[T any](convert func(resources.Resources, T) (resources.Conversion, error), argument T) converter {
	return func(r resources.Resources) (resources.Conversion, error) { return convert(r, argument) }
}

const (
	dynamic = "(reservations: [(DYNAMIC,a,ops)])"
	refined = "(reservations: [(STATIC,a),(DYNAMIC,a/b)])"
)

var (
	grow    = with(resources.GrowVolume, 2*resources.Unit)
	shrink  = with(resources.ShrinkVolume, 2*resources.Unit)
	toMount = with(resources.ConvertDisk, resources.DiskSource{Type: resources.MountDisk, ID: "d", Root: "/m"})
	toRaw   = with(resources.ConvertDisk, resources.DiskSource{Type: resources.RawDisk, Profile: "fast"})
)

func TestConversions(t *testing.T) {
	const given = "as given"
	for _, c := range []struct {
		convert          converter
		of, takes, gives string
	}{
		{resources.Reserve, "cpus" + dynamic + ":1;cpus" + refined + ":2;ports" + dynamic + ":[1-2]", "cpus:1;cpus(a):2;ports:[1-2]", given},
		{resources.Reserve, "", "", ""},
		{resources.Unreserve, "disk" + refined + "[MOUNT:/m]:2", given, "disk(a)[MOUNT:/m]:2"},
		{resources.CreateVolumes, "disk(a)[v]:1;disk(a)[w]<SHARED>:2;disk(b)[MOUNT:/m,v]:4", "disk(a):3;disk(b)[MOUNT:/m]:4", given},
		{resources.DestroyVolumes, "disk(a)[PATH:/p,v:data]:1", given, "disk(a)[PATH:/p]:1"},
		{resources.DestroyVolumes, "disk(a)[v]<SHARED>:5<3>", "disk(a)[v]<SHARED>:5", "disk(a):5"},
		{grow, "disk(a)[PATH:/p,v:data]:5", "disk(a)[PATH:/p,v:data]:5;disk(a)[PATH:/p]:2", "disk(a)[PATH:/p,v:data]:7"},
		{shrink, "disk(a)[v:data]:5", given, "disk(a)[v:data]:3;disk(a):2"},
		{toMount, "disk(a)(provider: p)[RAW(,fast)]:5", given, "disk(a)(provider: p)[MOUNT(d,):/m]:5"},
		{toRaw, "disk(provider: p)[BLOCK(d,fast)]:5", given, "disk(provider: p)[RAW(,fast)]:5"},
	} {
		for _, text := range []*string{&c.takes, &c.gives} {
			if *text == given {
				*text = c.of
			}
		}
		got, err := c.convert(parse(c.of))
		require.NoError(t, err, c.of)
		assert.Equal(t, resources.Conversion{Takes: parse(c.takes), Gives: parse(c.gives)}, got, c.of)
		assert.Equal(t, got.Takes.Counts(), got.Gives.Counts(), c.of)
	}
}

func TestRefusedConversions(t *testing.T) {
	for _, c := range []struct {
		convert   converter
		of, cause string
	}{
		{resources.Reserve, "cpus:1", "no dynamic reservation"},
		{resources.Reserve, "cpus{REV}:1", "revocable"},
		{resources.Reserve, "disk" + dynamic + "[v]:1", "of a volume cannot change"},
		{resources.Unreserve, "cpus" + dynamic + ":1;mem(a):1", `"mem(a):1": it has no dynamic reservation`},
		{resources.Unreserve, "disk" + dynamic + "[v]:1", "of a volume cannot change"},
		{resources.CreateVolumes, "disk(a):1", "not a persistent volume"},
		{resources.CreateVolumes, "disk(a)[v]:1;disk" + dynamic + "[PATH,v]:2", "used twice"},
		{resources.CreateVolumes, "disk(a)[v]<SHARED>:1<2>", "used twice"},
		{resources.DestroyVolumes, "cpus:1", "not a persistent volume"},
		{grow, "", "one volume, not 0"},
		{grow, "disk(a)[v]:5;disk(a)[w]:5", "one volume, not 2"},
		{grow, "disk(a):5", "not a persistent volume"},
		{grow, "disk(a)[v]<SHARED>:5", "shared"},
		{grow, "disk(a)[v]:9223372036854775", "too large"},
		{with(resources.GrowVolume, 0), "disk(a)[v]:5", "above zero"},
		{with(resources.ShrinkVolume, -1), "disk(a)[v]:5", "above zero"},
		{shrink, "disk(a)[MOUNT:/m,v]:5", "indivisible"},
		{shrink, "disk(a)[v]:2", "leave nothing"},
		{toMount, "", "one disk, not 0"},
		{toMount, "disk[RAW]:5", "no provider"},
		{toMount, "disk(provider: p)[BLOCK]:5", `not from "BLOCK" to "MOUNT"`},
		{toMount, "disk(provider: p)[RAW]{REV}:5", "revocable"},
		{toRaw, "disk(a)(provider: p)[MOUNT,v]:5", "it is a volume"},
	} {
		got, err := c.convert(parse(c.of))
		assert.ErrorIs(t, err, resources.ErrInvalid, c.of)
		assert.ErrorContains(t, err, c.cause, c.of)
		assert.Zero(t, got)
	}
}

func TestChangingIdentity(t *testing.T) {
	outcome := func(r resources.Resources, err error) string {
		if err != nil {
			return err.Error()
		}
		return r.String()
	}
	child, volume := resources.Reservation{Role: "a/b", Dynamic: true}, resources.Volume{ID: "v", ContainerPath: "data"}
	assert.Equal(t, "cpus"+refined+":1", outcome(parse("cpus(a):1").ReservedTo(child)))
	assert.Contains(t, outcome(parse("cpus(c):1").ReservedTo(child)), "not below it")
	assert.Contains(t, outcome(parse("cpus{REV}:1").ReservedTo(child)), "revocable")
	assert.Contains(t, outcome(parse("disk(a)[v]:1").ReservedTo(child)), "volume")

	assert.Equal(t, "disk(a)[v:data]<SHARED>:1", outcome(parse("disk(a):1").AsVolume(volume, true)))
	assert.Contains(t, outcome(parse("disk(a):1").AsVolume(resources.Volume{}, false)), "no id")
	for text, cause := range map[string]string{"disk:1": "must be reserved", "cpus(a):1": `only "disk"`, "": "one disk", "disk(a)[w]:1": "already"} {
		assert.Contains(t, outcome(parse(text).AsVolume(volume, false)), cause)
	}

	assert.Equal(t, "cpus(provider: q):3", outcome(parse("cpus:1;cpus(provider: p):2").WithProvider("q")))
	assert.Contains(t, outcome(parse("cpus:1").WithProvider("\xff")), "not UTF-8")
	assert.Equal(t, parse("cpus{REV}:7;ports{REV}:[1]"), parse("cpus:1;cpus(a):2;cpus{REV}:4;ports(a):[1];disk(a)[v]:1").AsRevocable())
}
