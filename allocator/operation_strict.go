package allocator

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// This file has the checks of Config.StrictOperations.

// maxFolderName is the most bytes that common file systems allow in one name.
const maxFolderName = 255

// checkStrictly returns an error for a conversion that Mesos would refuse.
func (d *draft) checkStrictly(c resources.Conversion) error {
	var first resources.Resource
	for item := range c.Takes.All() {
		if first.Name() == "" {
			first = item
		}
		if item.Provider() != first.Provider() {
			return fmt.Errorf("%.200q and %.200q have different providers; use an operation for each", first, item)
		}
	}
	isResize := c.Takes.Has(items.IsVolume) && c.Gives.Has(items.IsVolume)
	if isResize && first.Provider() != "" {
		return fmt.Errorf("the volume is of provider %q, so it cannot be resized", first.Provider())
	}
	for volume := range c.Gives.All() {
		if isResize || !items.IsVolume(volume) {
			continue
		}
		if err := d.checkNewVolume(volume); err != nil {
			return fmt.Errorf("volume %.80q: %w", volume.VolumeID(), err)
		}
	}
	return nil
}

func (d *draft) checkNewVolume(volume resources.Resource) error {
	id := volume.VolumeID()
	switch {
	case id == "." || id == ".." || strings.ContainsAny(id, `/\`) || strings.ContainsFunc(id, unicode.IsControl):
		return errors.New(`its id must do as the name of a folder: not "." or "..", and with no slash, backslash or control character`)
	case len(id) > maxFolderName:
		return fmt.Errorf("its id is longer than %d bytes", maxFolderName)
	case volume.Spec().Volume.ReadOnly:
		return errors.New("a new volume cannot be read-only")
	case volume.IsShared() && d.Seat != nil && !d.Seat.Subscription().Capabilities.Has(books.SharedVolumes):
		return errors.New("it is shared, and the framework lacks the capability SharedVolumes")
	}
	return nil
}
