//! `keys` and `projects`.

use serde_json::json;

use super::Shell;
use crate::keys::faked;
use crate::support::{Database, eventually};

#[tokio::test]
async fn keys_are_managed_beside_a_service_on_the_private_postgres() {
    let shell = Shell::new();
    let first = shell.call(&["keys", "create", "--project", "shop", "--name", "till"]).await.expect(0);
    let mut server = shell.service(&Database { url: String::new() }).start().await;
    server.get("/runs").await.expect_problem(401, "unauthorized");
    let key = first.stdout.trim();
    server.key = Some(key.to_owned());
    assert_eq!(server.run(faked()).await["status"], "succeeded");
    server.put("/agents/mine", json!({})).await.expect_problem(403, "forbidden");

    let admin =
        shell.call(&["keys", "create", "--project", "shop", "--admin", "--json"]).await.expect(0).json();
    let table = shell.call(&["keys", "list"]).await.expect(0).saying("till").saying(&key[..12]);
    assert!(!table.stdout.contains(key));
    shell.call(&["keys", "revoke", "alk_"]).await.expect(2).saying("0 keys match");
    shell.call(&["keys", "revoke", &key[..12]]).await.expect(0);
    eventually("the key is refused", async || (server.get("/runs").await.status == 401).then_some(())).await;
    server.key = admin["key"].as_str().map(str::to_owned);
    server.put("/agents/mine", json!({})).await.expect(201);
    assert_eq!(server.get("/runs").await.expect(200)["items"].as_array().unwrap().len(), 1);

    shell.call(&["keys", "purge"]).await.expect(0).saying("Forgot 1");
    let left = shell.call(&["keys", "list", "--json"]).await.expect(0).json();
    assert_eq!((left["items"].as_array().unwrap().len(), &left["items"][0]["id"]), (1, &admin["id"]));
}

#[tokio::test]
async fn a_cap_is_set_shown_and_lifted() {
    let shell = Shell::new().env("DATABASE_URL", &Database::new().await.url);
    let cap =
        async || shell.call(&["projects", "list", "--json"]).await.json()["items"][0]["monthlyCap"].clone();
    shell.call(&["projects", "cap", "default", "$12.50"]).await.expect(0);
    assert_eq!(cap().await, 12.5);
    shell.call(&["projects", "list"]).await.expect(0).saying("$12.5");
    shell.call(&["projects", "cap", "default", "12,50"]).await.expect(2).saying("must be dollars");
    shell.call(&["projects", "cap", "default"]).await.expect(2);
    shell.call(&["projects", "cap", "shpo", "1"]).await.expect(2).saying("no project `shpo`");
    assert_eq!(cap().await, 12.5);
    shell.call(&["projects", "cap", "default", "none"]).await.expect(0);
    assert!(cap().await.is_null());
}
