//! Authentication methods, and the caches of clients and tokens.

use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{RSA_PSS_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::join_all;
use p12_keystore::{EncryptionAlgorithm, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{CertificateParams, KeyPair};
use tokio::time::sleep;

use super::*;
use crate::client_factory::MAX_CACHED_SECRETS;

struct TestCertificate {
    key: KeyPair,
    certificate: rcgen::Certificate,
}

static RSA: LazyLock<TestCertificate> =
    LazyLock::new(|| TestCertificate::new(&rcgen::PKCS_RSA_SHA256));
static ECDSA: LazyLock<TestCertificate> =
    LazyLock::new(|| TestCertificate::new(&rcgen::PKCS_ECDSA_P256_SHA256));

impl TestCertificate {
    fn new(algorithm: &'static rcgen::SignatureAlgorithm) -> Self {
        let key = KeyPair::generate_for(algorithm).unwrap();
        Self { certificate: CertificateParams::default().self_signed(&key).unwrap(), key }
    }

    fn to_pem(&self) -> String {
        self.certificate.pem() + &self.key.serialize_pem()
    }

    fn to_pkcs12(&self, password: &str, algorithm: EncryptionAlgorithm) -> Vec<u8> {
        let key = PrivateKey::from_der(self.key.serialized_der()).unwrap();
        let certificate = p12_keystore::Certificate::from_der(self.certificate.der()).unwrap();
        let mut store = KeyStore::new();
        let chain = PrivateKeyChain::new("id", key, [certificate]);
        store.add_entry("client", KeyStoreEntry::PrivateKeyChain(chain));
        let writer = store.writer(password).encryption_algorithm(algorithm);
        writer.encryption_iterations(10).mac_iterations(10).write().unwrap()
    }

    /// Verifies the client assertion in `sign_in` as Entra would, and returns its JWT header.
    fn verify_assertion(&self, sign_in: &RecordedRequest) -> Value {
        let jwt = sign_in.get_parameter("client_assertion");
        let parts: Vec<_> =
            jwt.split('.').map(|part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).collect();
        let key = UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA256, self.key.public_key_raw());
        key.verify(jwt.rsplit_once('.').unwrap().0.as_bytes(), &parts[2]).unwrap();
        let [header, claims] =
            [0, 1].map(|index| serde_json::from_slice::<Value>(&parts[index]).unwrap());
        let thumbprint = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, self.certificate.der()));
        assert_eq!((&header["alg"], &header["x5t#S256"]), (&json!("PS256"), &json!(thumbprint)));
        assert_eq!(
            (&claims["aud"], &claims["sub"]),
            (&json!(sign_in.url.as_str()), &json!(TEAM_CLIENT_ID))
        );
        header
    }
}

async fn read_group(client: Result<Client, armature_api::Problem>) -> Result<(), ArmError> {
    client?.get(&build_group_id("g"), API_VERSION).await.map(drop)
}

#[tokio::test(start_paused = true)]
async fn client_secret_is_trimmed_and_signs_in_once_until_rotated() {
    let mock = MockTransport::new_always_ok();
    let factory = mock.create_factory(&create_settings());
    let mut data = create_secret_data(&[("AZURE_CLIENT_SECRET", "a&b=c+d")]);
    data.values_mut().for_each(|value| value.push(b'\n'));
    join_all((0..20).map(|_| read_group(factory.get_secret_client(&data))))
        .await
        .into_iter()
        .for_each(Result::unwrap);
    let sign_in = mock.last_sign_in();
    assert_eq!(sign_in.url.as_str(), "https://login.test/home/oauth2/v2.0/token");
    assert_eq!(
        ["client_id", "client_secret", "scope"].map(|name| sign_in.get_parameter(name)),
        [TEAM_CLIENT_ID, "a&b=c+d", "https://audience.test/.default"]
    );
    assert_eq!(mock.requests.lock()[0].header("user-agent"), "armature/test");

    read_group(factory.get_secret_client(&create_secret_data(&[("AZURE_CLIENT_SECRET", "new")])))
        .await
        .unwrap();
    assert_eq!(mock.last_sign_in().get_parameter("client_secret"), "new");
    assert_eq!(mock.sign_ins.lock().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn least_recently_used_client_is_evicted() {
    let factory = MockTransport::new_always_ok().create_factory(&create_settings());
    let get_client = |index: usize| {
        factory
            .get_secret_client(&create_secret_data(&[("AZURE_CLIENT_SECRET", &index.to_string())]))
            .unwrap()
    };
    let (used, unused) = (get_client(0), get_client(1));
    sleep(LATENCY).await;
    get_client(0);
    (2..=MAX_CACHED_SECRETS).for_each(|index| drop(get_client(index)));
    assert!(Arc::ptr_eq(&used.token_cache, &get_client(0).token_cache));
    assert!(!Arc::ptr_eq(&unused.token_cache, &get_client(1).token_cache));
}

#[tokio::test(start_paused = true)]
async fn certificates_sign_in_from_pem_and_pkcs12() {
    let mock = MockTransport::new_always_ok();
    let factory = mock.create_factory(&create_settings());
    let get_client = |bytes: Vec<u8>, password| {
        let mut data = create_secret_data(&[("AZURE_CLIENT_CERTIFICATE_PASSWORD", password)]);
        data.insert("AZURE_CLIENT_CERTIFICATE".into(), bytes);
        factory.get_secret_client(&data)
    };
    let aes_archive = RSA.to_pkcs12("word", EncryptionAlgorithm::PbeWithHmacSha256AndAes256);
    for (bytes, password) in [
        (RSA.to_pem().into(), ""),
        ((ECDSA.certificate.pem() + &RSA.to_pem()).into(), ""),
        (aes_archive.clone(), "word\n"),
        (RSA.to_pkcs12("", EncryptionAlgorithm::PbeWithShaAnd3KeyTripleDesCbc), ""),
    ] {
        read_group(get_client(bytes, password)).await.unwrap();
        RSA.verify_assertion(&mock.sign_ins.lock().pop().unwrap());
    }
    for (bytes, remedy) in [
        (aes_archive, "AZURE_CLIENT_CERTIFICATE_PASSWORD"),
        (RSA.certificate.pem().into(), "add the key"),
        (RSA.key.serialize_pem().into(), "no certificate"),
        (ECDSA.to_pem().into(), "use RSA"),
        (Vec::new(), "neither PEM nor"),
    ] {
        let problem = get_client(bytes, "wrong").unwrap_err();
        assert!(problem.message.contains(remedy), "{problem}");
    }
}

#[tokio::test(start_paused = true)]
async fn workload_identity_reads_the_current_token_for_each_sign_in() {
    let (mock, file) = (MockTransport::new_always_ok(), tempfile::NamedTempFile::new().unwrap());
    let factory = mock.create_factory(&AzureSettings {
        use_workload_identity_auth: to_setting("true"),
        azure_federated_token_file: file.path().to_str().and_then(to_setting),
        ..create_settings()
    });
    for (token, client, client_id) in [
        ("first", factory.get_global_client(), OPERATOR_CLIENT_ID),
        ("second", factory.get_global_client(), OPERATOR_CLIENT_ID),
        ("third", factory.get_secret_client(&create_secret_data(&[])), TEAM_CLIENT_ID),
    ] {
        std::fs::write(&file, token).unwrap();
        read_group(client).await.unwrap();
        let sign_in = mock.last_sign_in();
        assert_eq!(
            ["client_assertion", "client_id"].map(|name| sign_in.get_parameter(name)),
            [token, client_id]
        );
        sleep(Duration::from_secs(3400)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn identity_file_signs_in_at_its_own_endpoint_with_its_certificate_chain() {
    let (mock, directory) = (MockTransport::new_always_ok(), tempfile::tempdir().unwrap());
    let path = directory.path().join("identity.json");
    let file = json!({
        "client_id": TEAM_CLIENT_ID,
        "tenant_id": "theirs",
        "client_secret": BASE64_STANDARD.encode(RSA.to_pem()),
        "authentication_endpoint": "https://region.login.test/",
    });
    std::fs::write(&path, file.to_string()).unwrap();
    let identity_credentials_directory = directory.path().to_str().and_then(to_setting);
    let factory =
        mock.create_factory(&AzureSettings { identity_credentials_directory, ..create_settings() });
    let file_key = ("AZURE_USER_ASSIGNED_IDENTITY_CREDENTIALS", path.to_str().unwrap());
    read_group(factory.get_secret_client(&create_secret_data(&[file_key]))).await.unwrap();
    let sign_in = mock.last_sign_in();
    assert_eq!(sign_in.url.as_str(), "https://region.login.test/theirs/oauth2/v2.0/token");
    assert_eq!(
        RSA.verify_assertion(&sign_in)["x5c"],
        json!([BASE64_STANDARD.encode(RSA.certificate.der())])
    );

    let mismatched = create_secret_data(&[file_key, ("AZURE_CLIENT_ID", SUBSCRIPTION)]);
    let error = read_group(factory.get_secret_client(&mismatched)).await.unwrap_err();
    assert!(error.message().contains("is not for this AZURE_CLIENT_ID"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn additional_tenants_send_auxiliary_tokens() {
    let mock = MockTransport::new_always_ok();
    let settings =
        AzureSettings { azure_additional_tenants: to_setting("one, two\n"), ..create_settings() };
    read_group(mock.create_factory(&settings).get_global_client()).await.unwrap();
    assert_eq!(mock.last_sign_in().url.path(), "/two/oauth2/v2.0/token");
    let request = &mock.requests.lock()[0];
    assert_eq!(request.header("authorization"), "Bearer token-1");
    assert_eq!(request.header("x-ms-authorization-auxiliary"), "Bearer token-2, Bearer token-3");
}

#[tokio::test(start_paused = true)]
async fn global_credential_is_reloaded_from_the_mounted_secret() {
    let (mock, directory) = (MockTransport::new_always_ok(), tempfile::tempdir().unwrap());
    let credential_directory = directory.path().to_str().and_then(to_setting);
    let factory = mock.create_factory(&AzureSettings { credential_directory, ..create_settings() });
    for (content, expected_secret) in
        [("", "operator-secret"), ("rotated\n", "rotated"), ("rotated\n", "rotated")]
    {
        std::fs::write(directory.path().join("AZURE_CLIENT_SECRET"), content).unwrap();
        sleep(Duration::from_secs(5)).await;
        read_group(factory.get_global_client()).await.unwrap();
        assert_eq!(mock.last_sign_in().get_parameter("client_secret"), expected_secret);
    }
    assert_eq!(mock.sign_ins.lock().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn failed_sign_in_has_a_hint_and_is_cached() {
    let mock = MockTransport::new_always_ok();
    let description = "AADSTS7000215: operator-secret is invalid.\r\nTrace ID: 1234";
    mock.sign_in_responses
        .lock()
        .push_back(create_response(401, json!({"error_description": description})));
    let client = mock.create_client();
    for result in join_all((0..20).map(|_| read_group(Ok(client.clone())))).await {
        let error = result.unwrap_err();
        assert!(error.reason() == &Reason::AuthenticationFailed && !error.was_sent());
        assert!(
            error.message().contains("AADSTS7000215: <redacted> is invalid. (check AZURE_"),
            "{error}"
        );
    }
    assert_eq!(mock.sign_ins.lock().len(), 1);
    sleep(Duration::from_secs(5)).await;
    read_group(Ok(client)).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn token_is_used_after_a_failed_renewal_until_it_expires() {
    let mock = MockTransport::new_always_ok();
    let client = mock.create_client();
    read_group(Ok(client.clone())).await.unwrap();
    mock.sign_in_responses.lock().extend(vec![create_response(503, Value::Null); 2]);
    sleep(Duration::from_secs(3400)).await;
    read_group(Ok(client.clone())).await.unwrap();
    sleep(Duration::from_secs(200)).await;
    read_group(Ok(client)).await.unwrap_err();
    assert_eq!(mock.sign_ins.lock().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn token_that_arm_always_rejects_is_renewed_once() {
    let mock = MockTransport::from_handler(|_| {
        create_error_response(401, "InvalidAuthenticationTokenTenant")
    });
    let client = mock.create_client();
    for _ in 0..10 {
        assert!(
            read_group(Ok(client.clone())).await.unwrap_err().message().contains("AZURE_TENANT_ID")
        );
    }
    assert_eq!(mock.sign_ins.lock().len(), 2);
}

#[test]
fn credential_error_names_the_key_and_not_its_value() {
    let mock = MockTransport::new([]);
    let get_global_problem =
        |settings| mock.create_factory(&settings).get_global_client().unwrap_err();
    let missing = get_global_problem(AzureSettings {
        azure_subscription_id: to_setting(""),
        ..create_settings()
    });
    assert!(
        missing.reason == Reason::CredentialNotFound
            && missing.message.contains("AZURE_SUBSCRIPTION_ID")
    );
    let partial = get_global_problem(AzureSettings { azure_tenant_id: None, ..create_settings() });
    assert_eq!(partial.message, "the global credential: AZURE_TENANT_ID is not set");

    for (key, value) in [
        ("AZURE_CLIENT_SECRET", "\n"),
        ("AZURE_CLIENT_ID", ""),
        ("AZURE_TENANT_ID", "../misplaced"),
        ("AZURE_SUBSCRIPTION_ID", "a/misplaced"),
        ("AZURE_ADDITIONAL_TENANTS", "a,b,c,d"),
        ("AUTH_MODE", "misplaced"),
    ] {
        let problem = mock
            .create_factory(&create_settings())
            .get_secret_client(&create_secret_data(&[(key, value)]))
            .unwrap_err();
        assert_eq!(problem.reason, Reason::InvalidCredential);
        assert!(
            problem.message.contains(key) && !problem.message.contains("misplaced"),
            "{problem}"
        );
    }
}
