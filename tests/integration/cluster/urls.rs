//! A database URL means the same to the referee as to `psql`.

use std::process::Command;

use super::Cluster;
use crate::support::*;

type Variables<'a> = &'a [(&'a str, &'a str)];

impl Cluster {
    /// A cluster whose database already has its tables, and requires TLS with this certificate.
    fn with_tls(certificate: &str, key: &str, settings: &str) -> Self {
        let cluster = Self::new();
        drop(cluster.node(&[]));
        cluster.database.write("data/server.crt", certificate);
        cluster.database.write("data/server.key", key);
        cluster.restart_database("hostssl all all 127.0.0.1/32 scram-sha-256", &format!("ssl = on\n{settings}"));
        cluster
    }

    fn restart_database(&self, access: &str, settings: &str) {
        self.database.write("data/pg_hba.conf", access);
        self.database.go_down();
        self.database.configure(settings);
        self.database.go_up();
    }

    fn url_of(&self, host: &str, query: &str) -> String {
        format!("{}?hostaddr=127.0.0.1&{query}", self.database.url().replace("127.0.0.1", host))
    }

    fn with_variables(&self, command: &mut Command, variables: Variables<'_>) -> CommandOutput {
        command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("HOME", self.workdir.path(""));
        CommandOutput::of(command.envs(variables.iter().copied()), "")
    }

    fn games(&self, url: &str, variables: Variables<'_>) -> CommandOutput {
        self.with_variables(&mut referee(&["games", "--database-url", url]), variables)
    }

    /// If `refusal` is empty, both the referee and `psql` must connect. Otherwise neither may, and the referee's
    /// error must contain `refusal`.
    #[track_caller]
    fn assert_agrees_with_psql(&self, url: &str, variables: Variables<'_>, refusal: &str) {
        let ours = self.games(url, variables);
        let theirs = self.with_variables(Command::new("psql").args([url, "-w", "-c", "SELECT"]), variables);
        let have_connected = [&ours, &theirs].map(|run| run.status == Some(0));
        assert_eq!(have_connected, [refusal.is_empty(); 2], "{url} {variables:?}: {ours:?} {theirs:?}");
        assert!(ours.stderr.contains(refusal), "{url}: {ours:?}");
        assert!(!ours.stderr.contains(PASSWORD), "{url}: {ours:?}");
    }
}

#[test]
fn certificates_are_checked_no_less_than_by_psql() {
    let [ours, strangers] = [(); 2].map(|()| Certificates::new("db.example"));
    let read = |name| std::fs::read_to_string(ours.path(name)).unwrap();
    let cluster = Cluster::with_tls(&read("cert.pem"), &read("key.pem"), "ssl_max_protocol_version = 'TLSv1.2'");
    let [good, bad] = [&ours, &strangers].map(|files| files.path("ca.pem"));
    // This makes our CA one of the system's trusted CAs.
    let system = ("SSL_CERT_FILE", &*good);
    for (host, query, variables, refusal) in [
        ("other.example", "sslmode=allow", &[][..], ""),
        ("other.example", "sslmode=require&channel_binding=require", &[], ""),
        ("db.example", "sslrootcert=system&sslmode=verify-ca", &[system], "must be verify-full"),
        ("db.example", "sslmode=verify-ca", &[system], "must have an sslrootcert"),
        ("db.example", "", &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &good)], ""),
        ("other.example", "", &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", &good)], "not valid for name"),
        ("other.example", "sslmode=require", &[("PGSSLMODE", "verify-full")], ""),
        ("db.example", "sslmode=require", &[("PGSSLROOTCERT", &bad)], "UnknownIssuer"),
        ("db.example", "", &[("PGSSLROOTCERT", &bad)], "UnknownIssuer"),
        ("db.example", "ssl_min_protocol_version=TLSv1.3", &[], "TLS"),
    ] {
        cluster.assert_agrees_with_psql(&cluster.url_of(host, query), variables, refusal);
    }
    // psql has had this since version 16.
    cluster.games(&cluster.url_of("db.example", "sslrootcert=system"), &[system]).success();
    cluster
        .games(&cluster.url_of("other.example", "sslrootcert=system"), &[system])
        .assert_fails(1, "not valid for name");

    for (roots, refusal) in [(&good, ""), (&bad, "UnknownIssuer")] {
        cluster.workdir.write(".postgresql/root.crt", std::fs::read(roots).unwrap());
        for mode in ["sslmode=require", "sslmode=verify-ca", "sslmode=verify-full"] {
            cluster.assert_agrees_with_psql(&cluster.url_of("db.example", mode), &[], refusal);
        }
    }
    cluster.restart_database("hostnossl all all 127.0.0.1/32 scram-sha-256", "");
    cluster.assert_agrees_with_psql(&cluster.database.url(), &[], "");
    std::fs::remove_file(cluster.workdir.path(".postgresql/root.crt")).unwrap();
    cluster.assert_agrees_with_psql(&cluster.database.url(), &[], "");
}

#[test]
fn a_version_1_certificate_works_for_encryption_and_is_explained_when_it_must_be_verified() {
    for newest in ["TLSv1.2", "TLSv1.3"] {
        let settings = format!("ssl_max_protocol_version = '{newest}'");
        let cluster = Cluster::with_tls(
            include_str!("../../data/tls/server.crt"),
            include_str!("../../data/tls/server.key"),
            &settings,
        );
        for query in ["", "sslmode=require"] {
            cluster.assert_agrees_with_psql(&cluster.url_of("db.example", query), &[], "");
        }
        let roots = cluster.workdir.write("root.crt", include_str!("../../data/tls/root.crt"));
        let url = cluster.url_of("db.example", &format!("sslmode=verify-full&sslrootcert={roots}"));
        cluster.games(&url, &[]).assert_fails(1, "it is of X.509 version 1; issue it again");
    }
}

#[test]
fn passwords_and_options_are_taken_as_by_psql() {
    let cluster = Cluster::new();
    drop(cluster.node(&[]));
    let url = cluster.database.url();
    let without_password = url.replace(&format!(":{PASSWORD}"), "");
    let port = cluster.database.port.to_string();
    let everything = [
        ("PGHOST", "127.0.0.1"),
        ("PGPORT", &port),
        ("PGUSER", "referee"),
        ("PGDATABASE", "postgres"),
        ("PGPASSWORD", PASSWORD),
    ];
    cluster.assert_agrees_with_psql(&without_password, &[], "password");
    cluster.assert_agrees_with_psql(&without_password, &[("PGPASSWORD", PASSWORD)], "");
    cluster.assert_agrees_with_psql(&url, &[("PGPASSWORD", "wrong")], "");
    cluster.assert_agrees_with_psql("postgres://", &everything, "");
    for (query, refusal) in [
        ("target_session_attrs=primary&client_encoding=UTF8&gssencmode=disable", ""),
        ("keepalives_count=3&connect_timeout=10&sslcompression=0&options=-c%20work_mem%3D8MB", ""),
        ("target_session_attrs=prefer-standby", ""),
        ("target_session_attrs=read-only", "it is not read-only"),
        ("gssencmode=require", "gssencmode is not supported"),
        ("sslpassword=unused&ssl_min_protocol_version=", ""),
        ("ssl=require", "its ssl is not supported"),
        ("sslmode=", "its sslmode must be one of"),
        ("pgbouncer=true", r#"option "pgbouncer" is unknown"#),
    ] {
        cluster.assert_agrees_with_psql(&format!("{url}?{query}"), &[], refusal);
    }

    let file = cluster.workdir.write(".pgpass", format!("other:*:*:*:wrong\n127.0.0.1:{port}:*:referee:{PASSWORD}\n"));
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
    cluster.assert_agrees_with_psql(&without_password, &[], "");
}

#[test]
fn the_manuals_url_works_for_a_node_and_for_pg_dump() {
    let files = Certificates::new("db");
    let read = |name| std::fs::read_to_string(files.path(name)).unwrap();
    let cluster = Cluster::with_tls(&read("cert.pem"), &read("key.pem"), "");
    let manual = include_str!("../../../docs/reference/cluster.md");
    let url = manual.split("export REFEREE_DATABASE_URL='").nth(1).unwrap().split('\'').next().unwrap();
    let url = format!(
        "{}&hostaddr=127.0.0.1&port={}&dbname=postgres",
        url.replace("PASSWORD", PASSWORD),
        cluster.database.port
    );
    cluster.workdir.write("ca.pem", read("ca.pem"));
    drop(cluster.node_at(&url, &[]));

    let backup = manual.lines().find(|line| line.starts_with("pg_dump")).unwrap();
    CommandOutput::of(
        Command::new("sh").args(["-c", backup]).current_dir(&cluster.workdir).env("REFEREE_DATABASE_URL", url),
        "",
    )
    .success();
    assert!(cluster.workdir.read("backup.dump").starts_with("PGDMP"));
}
