//! Generates the protobuf types and services. `protox` stands in for `protoc`.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_files([
        "referee/v1/referee.proto",
        "referee/v1/tournament.proto",
        "referee/v1/contest.proto",
    ])?;
    let descriptors = compiler.encode_file_descriptor_set();
    std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("descriptors.bin"), &descriptors)?;

    // Of the servers, only PlayerService's is used: `grpc/routes.rs` serves the others.
    tonic_prost_build::configure()
        .compile_well_known_types(true)
        .extern_path(".google.protobuf", "::pbjson_types")
        // Ordered maps give each request one encoding, by which its retry is recognized.
        .btree_map(".")
        // Inline, it would double the size of every event.
        .boxed(".referee.v1.GameCreated.game")
        // Most boards have none.
        .boxed(".referee.v1.Board.drawing")
        .enum_attribute(".", "#[non_exhaustive]")
        .codec_path("crate::wire::codec::SmallBufferCodec")
        .compile_fds(compiler.file_descriptor_set())?;
    pbjson_build::Builder::new().register_descriptors(&descriptors)?.btree_map(["."]).build(&[".referee"])?;

    // Apart, so that reflection does not offer it to clients.
    tonic_prost_build::configure()
        .bytes(".")
        .codec_path("crate::wire::codec::SmallBufferCodec")
        .compile_fds(protox::compile(["referee/peer/v1/peer.proto"], ["proto"])?)?;
    Ok(())
}
