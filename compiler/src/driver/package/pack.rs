//! Writing a package as a ZIP whose bytes depend on its files alone.

use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use agentbake_ir::{Code, Content, Diagnostic, File, Format, Severity, digest};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, ZipArchiveWriter};

use super::listing::{Listing, refusal};
use super::review::Review;
use super::workspace::Workspace;
use super::{Failure, Kind, Outcome};
use crate::driver::artifact::resolve;
use crate::driver::output;
use crate::lock::{Contents, State};
use crate::source::{Disk, GITIGNORE};
use crate::{During, Overlay, SOURCE_FOLDERS, config, driver, limits, paths, platform, secret};

/// A ZIP that was written.
#[derive(Default)]
pub struct Archive {
    pub name: String,
    pub path: PathBuf,
    pub files: usize,
    /// The digest that it has once it is installed.
    pub digest: String,
    /// What it lacks or has in another form, each as a sentence.
    pub left_out: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

/// Packs an installed Agent Plugins package as it is, into `out` or else `<name>.zip`.
pub fn pack(workspace: &Workspace, name: &str, out: Option<&Path>) -> Outcome<Archive> {
    let (installed, root) = workspace.find_present(name)?;
    let contents = Contents::read(&Disk, &root, &installed.folder)?;
    let is_as_installed = workspace.state(&installed) == State::Locked;
    let bare = bare_project(workspace, &installed.folder)?;
    let overlay = Overlay { root, folder: installed.folder, enable: None };
    let (plugin, mut review) = Review::of(bare.path(), &overlay)?.accepted()?;
    if plugin.format != Format::AgentPlugins {
        return Err(Kind::Invalid.because(format_args!(
            "`{name}` is no Agent Plugins package; `agentbake plugins export {name}` makes one of it"
        )));
    }
    // Whatever a package offers is packed as the files that declare it.
    let agentbake_ir::Contents { files: baked, withheld, skills: _, servers: _ } = &plugin.contents;
    // What was installed is its author's and public. A credential in anything else may be the user's.
    if !is_as_installed {
        let secrets = review
            .diagnostics
            .iter_mut()
            .filter(|fault| matches!(fault.code, Code::EmbeddedSecret | Code::SecretInFile));
        secrets.for_each(|fault| fault.severity = Severity::Error);
        Failure::among(&review.diagnostics)?;
        // No lint has read these: they declare servers, or belong to a skill that was skipped.
        for file in withheld {
            let bytes = bytes(file)?;
            let text = String::from_utf8_lossy(&bytes);
            if secret::in_file(&text).next().is_some()
                || (file.path.ends_with(".json") && secret::ranges(&text).next().is_some())
            {
                return Err(refusal(
                    &file.path,
                    "holds a credential; take it out, or use `agentbake plugins export`",
                ));
            }
        }
    }
    // The compiler has left out what is private, but it also gives run bits.
    let public: HashSet<&str> = baked.iter().chain(withheld).map(|file| file.path.as_str()).collect();
    let mut files = contents.files;
    files.retain(|file| public.contains(file.path.as_str()));
    let is_absent = |path: &str| !public.contains(path[overlay.folder.len()..].trim_start_matches('/'));
    let absent = review.skipped.iter().filter(|it| it.code == Code::NotBaked && is_absent(&it.path));
    let left_out = absent.map(|it| format!("{}: {}", it.path, it.reason)).collect();
    let archive = write(workspace, plugin.name.value.as_str(), &files, out)?;
    Ok(Archive { left_out, warnings: review.diagnostics, ..archive })
}

/// An empty project that knows only what this one says about the private files in `folder`.
pub(super) fn bare_project(workspace: &Workspace, folder: &str) -> Outcome<tempfile::TempDir> {
    let bare = driver::temporary()?;
    for above in paths::ancestors(folder) {
        let (from, to) = (workspace.project.join(above).join(GITIGNORE), bare.path().join(above));
        if from.is_file() {
            std::fs::create_dir_all(&to)
                .and_then(|()| std::fs::copy(&from, to.join(GITIGNORE)))
                .during("read", &from)?;
        }
    }
    let named: Vec<String> =
        workspace.config()?.named_in(folder).map(|path| paths::join(folder, path)).collect();
    let (line, path) = (
        format!("{} = {}\n", config::BAKE_IGNORED, toml::Value::from(named)),
        bare.path().join(config::FILE),
    );
    std::fs::write(&path, line).during("write", &path)?;
    Ok(bare)
}

pub(super) fn open(file: &File) -> crate::Result<Box<dyn Read + '_>> {
    Ok(match &file.content {
        Content::Bytes(bytes) => Box::new(bytes.as_slice()),
        Content::Disk(path) => Box::new(std::fs::File::open(path).during("read", path)?),
    })
}

pub(super) fn bytes(file: &File) -> crate::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(file)?.read_to_end(&mut bytes).during("read", Path::new(&file.path))?;
    Ok(bytes)
}

/// `files` are sorted by path.
pub(super) fn write(
    workspace: &Workspace,
    name: &str,
    files: &[File],
    out: Option<&Path>,
) -> Outcome<Archive> {
    // What `install` would refuse is not worth writing.
    let mut listing = Listing::new(limits::LOCAL);
    files.iter().try_for_each(|file| listing.add(file.path.as_bytes(), file.size, file.executable, ()))?;
    listing.distinct_folders()?;

    let default = format!("{name}.zip");
    let path =
        out.map_or(PathBuf::from(&default), |out| if out.is_dir() { out.join(&default) } else { out.into() });
    let (real, home) = (resolve(&path)?, resolve(&workspace.project)?);
    if SOURCE_FOLDERS.iter().any(|folder| real.starts_with(home.join(folder))) {
        return Err(
            Kind::Other.because("the ZIP would lie among the sources; choose another place with `--out`")
        );
    }
    let digest = digest(files);
    workspace.spare_source(&path, &digest)?;
    output::claim(&path, "a package", output::is_package)?;
    let parent = real.parent().unwrap_or(&real);
    std::fs::create_dir_all(parent).during("create", parent)?;
    let draft = tempfile::NamedTempFile::new_in(parent).during("write", &path)?;
    let mut zip = ZipArchiveWriter::new(BufWriter::new(draft.as_file()));
    for file in files {
        add(&mut zip, file, &mut open(file)?).map_err(io::Error::other).during("write", &path)?;
    }
    zip.finish().map_err(io::Error::other).and_then(|mut writer| writer.flush()).during("write", &path)?;
    platform::set_executable(draft.as_file(), false).during("write", &path)?;
    draft.persist(&real).map_err(|error| error.error).during("write", &path)?;
    Ok(Archive { name: name.to_owned(), path, files: files.len(), digest, ..Archive::default() })
}

fn add(
    zip: &mut ZipArchiveWriter<impl Write>,
    file: &File,
    content: &mut dyn Read,
) -> Result<(), rawzip::Error> {
    let (mut entry, config) = zip
        .new_file(&file.path)
        .compression_method(CompressionMethod::DEFLATE)
        .last_modified(UtcDateTime::from_components(1980, 1, 1, 0, 0, 0, 0).expect("it is a date"))
        .unix_permissions(if file.executable { 0o100_755 } else { 0o100_644 })
        .start()?;
    let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
    io::copy(content, &mut writer)?;
    let (encoder, descriptor) = writer.finish()?;
    encoder.finish()?;
    entry.finish(descriptor).map(drop)
}
