package connect

// Plugin is a [SourcePlugin], [SinkPlugin], [TransformPlugin],
// [PredicatePlugin] or [ConverterPlugin].
type Plugin interface {
	Info() PluginInfo
	// Instance returns a new instance that has no config yet.
	Instance() Configurable
}

// PluginInfo is how configs and the REST API name a plugin.
type PluginInfo struct {
	// Class is the plugin's name in configs. A plugin that replaces a Java one takes its class
	// name. The part after the last dot works too, if no other plugin has the same one.
	Class string
	// Aliases are other full names, such as those of earlier releases.
	Aliases []string
	// TaskClass is stored as task.class for a connector, so that Java workers
	// in the same group can run its tasks. It defaults to Class.
	TaskClass string
	Version   string
	Doc       string
}

// Factory makes the instances of one plugin.
type Factory[T Configurable] struct {
	PluginInfo
	New func() T
}

// Info implements [Plugin].
func (f Factory[T]) Info() PluginInfo { return f.PluginInfo }

// Instance implements [Plugin].
func (f Factory[T]) Instance() Configurable { return f.New() }

type (
	// SourcePlugin makes source connectors.
	SourcePlugin = Factory[SourceConnector]
	// SinkPlugin makes sink connectors.
	SinkPlugin = Factory[SinkConnector]
	// TransformPlugin makes transforms.
	TransformPlugin = Factory[Transform]
	// PredicatePlugin makes predicates.
	PredicatePlugin = Factory[Predicate]
	// ConverterPlugin makes converters.
	ConverterPlugin = Factory[Converter]
)

// Connector is what sources and sinks have in common.
type Connector interface {
	Configurable
	// TaskConfigs divides the work among at most maxTasks tasks, and returns a config for each.
	// props is the connector's config. Leave each secret under the key that it has in props: the
	// worker puts a ${provider:...} placeholder back only under that key before it stores the result.
	TaskConfigs(props Props, maxTasks int) ([]Props, error)
}
