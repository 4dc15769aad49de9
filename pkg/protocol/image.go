package protocol

// Where `tfapp image` puts things, and a pod looks for them.
const (
	// BakedRunners has a directory for a runner, named after its build.
	BakedRunners = "/opt/tfapp/runners"
	// BakedProviders has unpacked providers, as HOST/NAMESPACE/TYPE/VERSION/OS_ARCH.
	BakedProviders = "/opt/tfapp/providers"
	// BakedInits has a recorded lock file for each module, with the replay of its init.
	BakedInits = "/opt/tfapp/inits"
)
