// Package connecttest checks that a plugin keeps the contracts of package
// connect, without a worker or a broker. Each Check function returns the first
// violation that it finds. Run them under the race detector.
//
// After each call to a plugin, the checks poison the memory that the worker would
// reuse; see [connect.Arena.Poison]. A plugin that reads it later fails its check.
package connecttest

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/millrace-cdc/millrace/connect"
)

// defaultTimeout is how long a check waits, unless its case says otherwise.
const defaultTimeout = 30 * time.Second

// CheckPlugin checks a plugin's declaration. The other checks include it.
func CheckPlugin(plugin connect.Plugin) error {
	info := plugin.Info()
	if info.Class == "" || info.Doc == "" {
		return errors.New("the plugin needs a Class and a Doc")
	}
	declared := map[string]connect.KeyInfo{}
	for _, key := range connect.Describe(plugin.Instance()) {
		if first, again := declared[key.Name]; again && (first.Type != key.Type || !reflect.DeepEqual(first.Default, key.Default)) {
			return fmt.Errorf("%s declares %s twice, with different types or defaults", info.Class, key.Name)
		}
		declared[key.Name] = key
		if key.Doc == "" {
			return fmt.Errorf("%s does not document %s", info.Class, key.Name)
		}
	}
	// The worker validates whatever it is sent, and rules run even after a setting was refused.
	for _, text := range []string{"", "-1", "\x00,:"} {
		props := connect.Props{}
		for name := range declared {
			props[name] = text
		}
		if err := guard(func() error { connect.Validate(plugin.Instance(), props); return nil }); err != nil {
			return fmt.Errorf("%s, with every setting as %q: %w", info.Class, text, err)
		}
	}
	return nil
}

// configure makes an instance as the worker does.
func configure[T connect.Configurable](plugin connect.Factory[T], config connect.Props) (instance T, err error) {
	instance = plugin.New()
	if err := connect.Parse(instance, config); err != nil {
		return instance, fmt.Errorf("the config is refused: %w", err)
	}
	if user, ok := any(instance).(connect.EnvUser); ok {
		user.UseEnv(NewEnv())
	}
	return instance, nil
}

// firstTask makes a connector's instance for its one task.
func firstTask[T connect.Connector](plugin connect.Factory[T], config connect.Props) (T, error) {
	connector, err := configure(plugin, config)
	if err != nil {
		return connector, err
	}
	configs, err := connector.TaskConfigs(config, 1)
	if err != nil {
		return connector, fmt.Errorf("TaskConfigs: %w", err)
	}
	if len(configs) != 1 {
		return connector, fmt.Errorf("TaskConfigs gave %d configs when one task was allowed", len(configs))
	}
	return configure(plugin, configs[0])
}

var errPanic = errors.New("it panics")

// guard runs code of the plugin. It turns a panic into an error, and explains an error that poisoned memory caused.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errPanic, cause)
		}
		err = explainPoison(err)
	}()
	return call()
}
