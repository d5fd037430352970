//! Every diagnostic code. `tests/cases/<code>/` holds an example of each fault and lint.

use serde::Serialize;

/// How a lint is reported; `[lints]` in `agentbake.toml` sets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Allow,
    Warn,
    Deny,
}

macro_rules! codes {
    ($($kind:ident $variant:ident $name:literal $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub enum Code {
            $(#[doc = $summary] #[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }

            pub fn summary(self) -> &'static str {
                match self { $(Code::$variant => $summary,)* }
            }

            fn kind(self) -> Kind {
                match self { $(Code::$variant => Kind::$kind,)* }
            }
        }
    };
}

#[derive(PartialEq)]
enum Kind {
    /// An error, or in a package a warning that something was skipped.
    Fault,
    /// Advice, at a level that the user may set.
    Lint,
    /// Only ever the reason for an entry under `skipped`.
    Reason,
}

// Reports list diagnostics in this order. A duplicate plugin leads the conflicts because the line
// that settles it has to stand above every table in `agentbake.toml`.
codes! {
    Fault NothingToCompile "nothing-to-compile" "The folder holds no skill, server or plugin.";
    Fault Unreadable "unreadable" "A file or folder cannot be read, or is not a regular file.";
    Fault UnsafeLink "unsafe-link" "A link leaves its package, loops, or points at a file that is never baked.";
    Fault UnportablePath "unportable-path" "A file name is not UTF-8, or differs from another only in letter case.";
    Fault LetterCase "letter-case" "A file has the right name in the wrong letter case.";
    Fault OverLimit "over-limit" "A file or package is too large, or nested too deep.";
    Fault NotUtf8 "not-utf8" "A file that must be parsed is not UTF-8 text.";
    Fault InvalidSyntax "invalid-syntax" "A JSON, TOML, YAML or Python file does not parse.";
    Fault InvalidConfig "invalid-config" "`agentbake.toml` has an unknown key or a value of the wrong kind.";
    Fault UnknownName "unknown-name" "`agentbake.toml` names a skill, server or path that does not exist.";
    Fault InvalidManifest "invalid-manifest" "A plugin's manifest breaks its format's rules.";
    Fault UnsupportedSchema "unsupported-schema" "A file targets an Agent Plugins version that is not supported.";
    Fault InvalidFolderPlugin "invalid-folder-plugin" "A plugin without a manifest lacks a skill or a server, or holds code of its own to run.";
    Fault InvalidSkill "invalid-skill" "A `SKILL.md` lacks frontmatter, a valid name or a valid description.";
    Fault InvalidMcp "invalid-mcp" "A file of MCP servers has the wrong shape as a whole.";
    Fault InvalidServer "invalid-server" "One MCP server's declaration is invalid.";
    Fault DynamicPython "dynamic-python" "An `mcp/*.py` file does something that cannot be read without running it.";
    Fault ShadowsMcp "shadows-mcp" "`mcp/__init__.py` would hide Python's `mcp` package.";
    Fault EmbeddedSecret "embedded-secret" "A server's declaration holds a literal credential.";
    Fault InvalidLock "invalid-lock" "`agentbake.lock` is damaged, or has a newer format.";
    Fault MissingPlugin "missing-plugin" "A plugin that `agentbake.lock` records is not in `plugins/`.";
    Fault DuplicatePlugin "duplicate-plugin" "Two plugins have one name.";
    Fault DuplicateSkill "duplicate-skill" "Two skills have one name.";
    Fault DuplicateServer "duplicate-server" "Two servers of one plugin, or two of the project's own, have one name.";
    Fault IdenticalConnection "identical-connection" "Two servers make the same connection.";
    Fault DuplicatePrefix "duplicate-prefix" "Two servers would name their tools with one prefix.";
    Fault InvalidPins "invalid-pins" "`tools.lock` is damaged, or has a newer format.";
    Fault StalePin "stale-pin" "A server's connection has changed since its tools were pinned.";
    Fault UnknownTool "unknown-tool" "`tools` or `approve` names a tool that the pinned server does not have.";
    Fault DuplicateTool "duplicate-tool" "Two servers' tools, or a server's and a built-in one, would have one name.";
    Fault EnvNotAllowed "env-not-allowed" "A package's server needs a variable that is not in its `allow-env`.";
    Fault InvalidOut "invalid-out" "The output folder overlaps the sources, or holds files that no build wrote.";
    Fault StaleArtifact "stale-artifact" "`build --check` found an artifact that differs from its sources.";
    Lint StrayFile "stray-file" "The artifact's folder holds a file that no build wrote.";
    Lint EditedPlugin "edited-plugin" "A plugin differs from the package that `agentbake.lock` records.";
    Lint OutdatedPlugin "outdated-plugin" "A plugin is an earlier package than the one that `agentbake.lock` records.";
    Lint AbsentPlugin "absent-plugin" "`agentbake.toml` has a table for a plugin that is not installed.";
    Lint IgnoredKey "ignored-key" "A manifest has a key that its format does not define, or a skill a misspelt one.";
    Lint LiteralPlaceholder "literal-placeholder" "Text that looks like a variable will reach the server as it is written.";
    Lint CutValue "cut-value" "YAML cuts a description short at ` #`.";
    Lint BrokenLink "broken-link" "A skill links to a file that is not in the artifact.";
    Lint MissingPath "missing-path" "A local server names a program, script or folder that is not there.";
    Lint SecretInFile "secret-in-file" "A file that would be baked holds a credential.";
    Lint CredentialFile "credential-file" "A skill or plugin holds a well-known credential store, which is left out.";
    Lint IgnoredFile "ignored-file" "A `.gitignore` singles out a file of a skill or plugin, which is left out.";
    Lint LongSkill "long-skill" "A `SKILL.md` is longer than a model should load at once.";
    Lint UnpinnedPackage "unpinned-package" "`npx`, `uvx` or `docker` runs a package without an exact version.";
    Lint MisplacedFile "misplaced-file" "A skill, server, plugin or settings file has a name or place that is not read.";
    Lint MissingRequirement "missing-requirement" "The project's requirements lack what the loader imports.";
    Lint IgnoredArtifact "ignored-artifact" "An ignore file would keep part of the artifact out of a deployment.";
    Lint HiddenUnicode "hidden-unicode" "Text that a model will read holds characters that a person cannot see.";
    Lint UnusedPin "unused-pin" "`tools.lock` has a pin for a server that does not exist.";
    Lint UnapprovedTool "unapproved-tool" "A tool that its server marks as destructive needs no approval.";
    Lint RenamedTool "renamed-tool" "A tool's name needs a hash to be short enough, or unique within its server.";
    Lint TooManyTools "too-many-tools" "A request would carry more tools than some model providers accept.";
    Reason Excluded "excluded" "`agentbake.toml` leaves it out.";
    Reason NotBaked "not-baked" "A file stays behind, because it may be private or is a tool's own.";
    Reason NotWired "not-wired" "The package declares something that ADK and LangGraph have no place for.";
}

impl Code {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// Whether `[lints]` may set its level.
    pub fn is_lint(self) -> bool {
        self.kind() == Kind::Lint
    }

    /// Whether it only explains an entry under `skipped`, and is never a diagnostic.
    pub fn is_reason(self) -> bool {
        self.kind() == Kind::Reason
    }
}
