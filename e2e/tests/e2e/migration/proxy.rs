//! A proxy between `armature` and the API server, to kill the command after each write.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::mpsc;

use armature_e2e::{ApiClient, ApiError, TestEnvironment};
use serde_json::{Value, json};

/// Runs the command until it ends by itself. `check` runs after each kill, and the result is how
/// many there were.
pub fn run_with_kill_at_every_step(
    environment: &TestEnvironment,
    arguments: &[&str],
    check: impl Fn(),
) -> usize {
    let kills = (0..500)
        .take_while(|_| run_until_first_write(environment, arguments))
        .map(|_| check())
        .count();
    assert!(kills < 500, "the command makes no progress");
    kills
}

/// Runs the command, and kills it after its first effective write, before it gets the reply.
/// Returns false if it succeeded without such a write.
pub fn run_until_first_write(environment: &TestEnvironment, arguments: &[&str]) -> bool {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let config = json!({
        "current-context": "relay",
        "clusters": [{"name": "relay", "cluster": {"server": format!("http://{address}")}}],
        "contexts": [{"name": "relay", "context": {"cluster": "relay"}}],
    });
    let mut command = environment.build_command("armature");
    command.args(arguments).env("KUBECONFIG", environment.write_file("relay", &config.to_string()));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, (ended, has_ended)) = (child.stderr.take().unwrap(), mpsc::channel());
    std::thread::spawn(move || {
        let mut message_text = String::new();
        stderr.read_to_string(&mut message_text).unwrap();
        let _ = ended.send(message_text);
        // Wakes the listener.
        let _ = TcpStream::connect(address);
    });
    for stream in listener.incoming() {
        if let Ok(message_text) = has_ended.try_recv() {
            let output = child.wait_with_output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            assert!(output.status.success(), "{printed}{message_text}");
            return false;
        }
        let stream = stream.unwrap();
        if forward_request(environment.control_plane().client(), &stream) == Some(true) {
            child.kill().unwrap();
            break;
        }
    }
    child.wait().unwrap();
    true
}

/// Forwards one request. If that changed an object, it stops and sends no reply.
fn forward_request(kube: &ApiClient, mut stream: &TcpStream) -> Option<bool> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut words = head.first()?.split(' ');
    let (method, path) = (words.next()?, words.next()?);
    let object = path.split('?').next()?;
    let before = (method != "GET").then(|| kube.get(object).unwrap_or_default());
    let reply = match method {
        "GET" => kube.get(path),
        "PUT" => kube.put(path, &body),
        "POST" => kube.post(path, &body),
        "DELETE" => kube.delete(path),
        _ => kube.patch(path, header("content-type: ")?, &body),
    };
    let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
    if before.zip(reply.as_ref().ok()).is_some_and(|(old, new)| version(&old) != version(new)) {
        return Some(true);
    }
    let (code, reply) = match reply {
        Ok(reply) => (200, reply),
        Err(ApiError { code, message }) => {
            (code, json!({"status": "Failure", "code": code, "message": message}))
        }
    };
    let reply = reply.to_string();
    let head = format!("HTTP/1.1 {code} \r\nconnection: close\r\ncontent-length: {}", reply.len());
    stream.write_all(format!("{head}\r\n\r\n{reply}").as_bytes()).ok()?;
    Some(false)
}
