//! What a client can learn without the proto file: rules, health and reflection.

use futures_util::stream;
use pbjson_types::FileDescriptorProto;
use prost::Message;
use referee::proto::{Code, ListRulesRequest, RulesInfo};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;
use tonic_reflection::pb::{v1, v1alpha};

use crate::support::*;

async fn list_rules(server: &Server) -> Vec<RulesInfo> {
    server.client().await.list_rules(ListRulesRequest {}).await.unwrap().into_inner().rules
}

async fn reflect(server: &Server, question: MessageRequest) -> MessageResponse {
    let mut client = v1::server_reflection_client::ServerReflectionClient::new(channel(server).await);
    let request = v1::ServerReflectionRequest { message_request: Some(question), ..Default::default() };
    let mut answers = client.server_reflection_info(stream::iter([request])).await.unwrap().into_inner();
    answers.message().await.unwrap().unwrap().message_response.unwrap()
}

async fn reflect_file(server: &Server, question: MessageRequest) -> FileDescriptorProto {
    let MessageResponse::FileDescriptorResponse(files) = reflect(server, question).await else { panic!("no file") };
    FileDescriptorProto::decode(&*files.file_descriptor_proto[0]).unwrap()
}

#[tokio::test]
async fn rules_are_listed_with_their_parameters_in_canonical_order() {
    let listed = list_rules(&Server::start(&[])).await;
    for (name, expected) in [("tictactoe", "size=3"), ("mnk", "width= height= k="), ("gomoku", "size=15 exact=false")] {
        let parameters = &listed.iter().find(|rules| rules.name == name).expect(name).parameters;
        let defaults: Vec<_> = parameters.iter().map(|each| format!("{}={}", each.key, each.default_value)).collect();
        assert_eq!(defaults.join(" "), expected);
        assert!(parameters.iter().all(|each| !each.description.is_empty()));
    }
}

#[tokio::test]
async fn each_listed_example_can_be_played() {
    let server = Server::start(&[]);
    let listed = list_rules(&server).await;
    assert!(listed.len() >= 3);
    for rules in listed {
        let game = TestGame::create(&server, with_rules(&rules.example_spec)).await;
        game.play(&[&rules.example_move]).await;
        if rules.kind.is_some_and(|kind| kind.simultaneous) {
            assert_eq!(game.get().await.sealed_moves.len(), 1);
        } else {
            assert_eq!(notations(&game.get().await), [&rules.example_move]);
        }
        assert!(game.created.rules.starts_with(&rules.name), "{rules:?}");
        assert!(!rules.description.is_empty(), "{rules:?}");
    }
}

#[tokio::test]
async fn health_covers_the_server_and_the_service() {
    let server = Server::start(&[]);
    for service in ["", SERVICE] {
        assert_eq!(health(&server, service).await.unwrap(), ServingStatus::Serving);
    }
    assert_eq!(health(&server, "other.Service").await.unwrap_err().code(), Code::NotFound);
}

#[tokio::test]
async fn reflection_describes_the_service_its_imports_and_the_details_of_a_refusal() {
    let server = Server::start(&[]);
    let answer = reflect(&server, MessageRequest::ListServices(String::new())).await;
    let MessageResponse::ListServicesResponse(listed) = answer else { panic!("{answer:?}") };
    for name in [SERVICE, "grpc.health.v1.Health"] {
        assert!(listed.service.iter().any(|service| service.name == name), "{listed:?}");
    }

    let file = reflect_file(&server, MessageRequest::FileContainingSymbol(SERVICE.into())).await;
    let methods: Vec<_> = file.service[0].method.iter().map(|method| method.name()).collect();
    for name in ["CreateGame", "SubmitMove", "WatchGame", "GetGame", "Resign", "AbortGame", "ListRules"] {
        assert!(methods.contains(&name), "{methods:?}");
    }
    for import in file.dependency {
        assert_eq!(reflect_file(&server, MessageRequest::FileByFilename(import.clone())).await.name(), import);
    }
    let details = reflect_file(&server, MessageRequest::FileContainingSymbol("google.rpc.ErrorInfo".into())).await;
    assert_eq!(details.package(), "google.rpc");
}

#[tokio::test]
async fn older_clients_find_reflection_under_v1alpha() {
    let server = Server::start(&[]);
    let mut client = v1alpha::server_reflection_client::ServerReflectionClient::new(channel(&server).await);
    let question = v1alpha::server_reflection_request::MessageRequest::ListServices(String::new());
    let request = v1alpha::ServerReflectionRequest { message_request: Some(question), ..Default::default() };
    let answer = client.server_reflection_info(stream::iter([request])).await.unwrap().into_inner().message().await;
    assert!(format!("{answer:?}").contains(SERVICE), "{answer:?}");
}
