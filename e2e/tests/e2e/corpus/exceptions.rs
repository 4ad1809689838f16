//! The samples and kinds that need special handling, and why. Paths are relative to `samples`.

/// A file, and part of the API error or of the `Ready` message that it must get.
pub const REJECTED: &[(&str, &str)] = &[
    // A field that ASO's kind lacks too, and that its harness let pass.
    (
        "apimanagement/v1api20230501preview/v1api20230501preview_api.yaml",
        "spec.ApiVersionSetReference",
    ),
    ("apimanagement/v20230501preview/v20230501preview_api.yaml", "spec.ApiVersionSetReference"),
    (
        "apimanagement/v1api20240501/v1api20240501_authorizationprovidersauthorization.yaml",
        "spec.oauth2GrantType",
    ),
    (
        "apimanagement/v20240501/v20240501_authorizationprovidersauthorization.yaml",
        "spec.oauth2GrantType",
    ),
    ("cache/v1api20241101/v1api20241101_redisaccesspolicy.yaml", "spec.type"),
    ("cache/v20241101/v20241101_redisaccesspolicy.yaml", "spec.type"),
    (
        "redhatopenshift/v1api20260630preview/v1api20260630preview_hcpopenshiftclustersexternalauth.yaml",
        "spec.owner.group",
    ),
    (
        "redhatopenshift/v1api20260630preview/v1api20260630preview_hcpopenshiftclustersnodepool.yaml",
        "spec.owner.group",
    ),
    ("signalrservice/v1api20240301/v1api20240301_customcertificate.yaml", "spec.location"),
    ("signalrservice/v1api20240301/v1api20240301_customdomain.yaml", "spec.location"),
    ("sql/v20250101/v20250101_serversencryptionprotector.yaml", "spec.azureName"),
    // A required field is missing.
    (
        "redhatopenshift/v1api20260630preview/v1api20260630preview_hcpopenshiftcluster.yaml",
        "kms.visibility",
    ),
    // Kubernetes allows no underscore in a name.
    ("dbformariadb/v1api/v1api20180601_configuration.yaml", "metadata.name"),
    // The kind does not go through ARM, so it has no CRD.
    ("dbforpostgresql/v1api/v1_user.yaml", "404"),
    ("entra/v1/v1_securitygroup.yaml", "404"),
];

/// A set, and an object that it names and does not hold. The test supplies a generated one.
pub const SUPPLIED: &[(&str, &str)] = &[
    // Its file is rejected.
    ("apimanagement/v1api20240501", "AuthorizationProvidersAuthorization sampleauthorization"),
    ("apimanagement/v20240501", "AuthorizationProvidersAuthorization sampleauthorization"),
    ("redhatopenshift/v1api20260630preview", "HcpOpenShiftCluster mveber-int"),
    // The set has none of that kind and name.
    ("eventgrid/v1api", "Topic sample-domain-topic"),
    ("eventgrid/v20200601", "Topic sample-domain-topic"),
    ("machinelearningservices/v1api20240401", "Workspace sampleworkspacesconnection"),
    ("sql/v20250101", "Server aso-sample-sqlserverprimary"),
    ("sql/v20250101", "Server aso-sample-sqlserversecondary"),
    ("storage/v1api20220901", "StorageAccount samplestorageaccount"),
    ("storage/v1api20230101", "StorageAccount samplestorageaccount"),
    ("storage/v20220901", "StorageAccount samplestorageaccount"),
    ("storage/v20230101", "StorageAccount samplestorageaccount"),
];

/// These share no name, so `kubectl` applies them to `default` as they are, with the operator's own credential.
pub const UNCHANGED: &[&str] = &[
    "app/v20250101",
    "appconfiguration/v20240601",
    "containerregistry/v1api20230701",
    "containerservice/v1api20250301",
    "dbforpostgresql/v1api20220120preview",
    "eventhub/v1api20240101",
    "kubernetesconfiguration/v1api20230501",
    "kusto/v20240413",
    "managedidentity/v1api20230131",
    "network/v20250301",
    "operationalinsights/v1api",
    "resources/v1api",
    "search/v1api20231101",
    "synapse/v20210601",
    "web/v20220301",
];

/// Its alias has the name of another set's, and the tenant has room for only one at a time.
pub const SECOND_IN_TENANT: &str = "subscription/v20211001";

/// Two of its role assignments are detached, which protects their subnets. Its Namespace overrides that.
pub const DETACHED: &str = "documentdb/cassandra/v20260315";

/// A kind, and a field that its generated manifest leaves out.
pub const NOT_GENERATED: &[(&str, &str)] = &[
    // Azure does not let these change.
    ("ManagedCluster", "dnsPrefix"),
    ("ManagedCluster", "nodeResourceGroup"),
    ("ManagedCluster", "networkProfile"),
    // Nobody would approve the connection.
    ("PrivateEndpoint", "manualPrivateLinkServiceConnections"),
];

/// It stays in Azure, which can delete neither it nor the location that holds it.
pub const PERMANENT: &str = "/Microsoft.Quota/quotas/aso-sample-quota";
