//! Which files may import which, and the rules of plain code, in `src/` and among these tests.

mod examples;
mod imports;
mod rules;
mod style;
mod syntax;

use std::fs;
use std::path::Path;

use imports::imports_of;

/// The top-level modules of `src/`. Each may import only from those on earlier lines.
const LAYERS: &[&[&str]] = &[
    &["text"],
    &["random"],
    &["atomic_file", "watchdog"],
    &["error"],
    &["compute"],
    &["rules"],
    &["game"],
    &["store"],
    &["auth"],
    &["arena"],
    &["wire"],
    &["client", "export"],
    &["bots"],
    &["stats"],
    &["audit", "submissions"],
    &["runner"],
    &["tournament", "ladder"],
    &["node"],
    &["grpc", "web"],
    &["local"],
    &["config"],
    &["cli"],
];

/// The Rust files under a folder of the repository: each one's path from there, and its text.
fn files_in(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut pending = vec![root.clone()];
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push((path.strip_prefix(&root).unwrap().display().to_string(), fs::read_to_string(path).unwrap()));
        }
    }
    files
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn every_top_level_module_has_a_layer() {
    assert_none(&rules::unknown_modules(&files_in("src"), LAYERS));
}

#[test]
fn no_folder_imports_from_one_below_it() {
    assert_none(&rules::imports_from_below(&imports_of(&files_in("src")), LAYERS));
}

#[test]
fn no_two_files_import_each_other_unless_one_is_the_parent() {
    assert_none(&rules::circles(&imports_of(&files_in("src"))));
}

#[test]
fn no_folder_of_tests_imports_from_another_but_support() {
    assert_none(&rules::imports_between_folders(&imports_of(&files_in("tests/integration")), "support"));
}

#[test]
fn one_name_names_one_type() {
    assert_none(&style::repeated_type_names(&files_in("src")));
}

#[test]
fn a_types_methods_are_in_its_own_file() {
    assert_none(&style::methods_outside_their_types_file(&files_in("src")));
}

#[test]
fn each_binding_has_a_line_of_its_own() {
    for folder in ["src", "tests", "benches"] {
        assert_none(&style::bundled_bindings(&files_in(folder)));
    }
}
