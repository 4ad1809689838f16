"""Runs Microsoft's Python SDK against the simulator, to test it with an independent client."""

import datetime
import json
import os
import ssl
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from azure.core.credentials import TokenCredential
from azure.core.exceptions import (
    ClientAuthenticationError,
    HttpResponseError,
    ResourceNotFoundError,
)
from azure.identity import (
    CertificateCredential,
    ClientSecretCredential,
    ManagedIdentityCredential,
    WorkloadIdentityCredential,
)
from azure.mgmt.keyvault import KeyVaultManagementClient
from azure.mgmt.keyvault import models as keyvault
from azure.mgmt.msi import ManagedServiceIdentityClient
from azure.mgmt.msi.models import Identity
from azure.mgmt.network import NetworkManagementClient
from azure.mgmt.network.models import Subnet, VirtualNetwork
from azure.mgmt.resource.resources import ResourceManagementClient
from azure.mgmt.resource.resources.models import ResourceGroup
from azure.mgmt.storage import StorageManagementClient
from azure.mgmt.storage import models as storage
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

LOCATION = "westeurope"


def allow_only_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    """Audit hook that raises if the SDK resolves or connects to a host other than 127.0.0.1."""
    host = {"socket.getaddrinfo": lambda: arguments[0], "socket.connect": lambda: arguments[1][0]}
    if event in host and host[event]() != "127.0.0.1":
        raise RuntimeError(f"the SDK tried to reach {host[event]()}")


def generate_certificate() -> bytes:
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test")])
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now.replace(2999, 1, 1))
    pem = serialization.Encoding.PEM
    return builder.sign(key, hashes.SHA256()).public_bytes(pem) + key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class SdkTest(unittest.TestCase):
    def setUp(self) -> None:
        command = [os.environ["ARM_SIM"], "--listen=127.0.0.1:0", '--settings={"pageSize": 2}']
        simulator = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(simulator.terminate)
        simulator_env: dict[str, str] = {}
        for line in simulator.stdout or []:
            name, _, value = line.strip().partition("=")
            simulator_env[name] = value
            if name == "SSL_CERT_FILE":
                break
        self.url = simulator_env["AZURE_RESOURCE_MANAGER_ENDPOINT"]
        self.subscription = simulator_env["AZURE_SUBSCRIPTION_ID"]
        self.tenant = simulator_env["AZURE_TENANT_ID"]
        self.ca_file = simulator_env["SSL_CERT_FILE"]
        # Replace the whole environment, so that the SDK uses no proxy and no real credential.
        environment = {
            "REQUESTS_CA_BUNDLE": self.ca_file,
            "IDENTITY_ENDPOINT": f"{self.url}/msi/token",
            "IDENTITY_HEADER": "any",
        }
        self.enterContext(mock.patch.dict(os.environ, environment, clear=True))
        self.auth_options: dict[str, Any] = {
            "authority": urlsplit(self.url).netloc,
            "disable_instance_discovery": True,
        }
        self.credential = ClientSecretCredential(self.tenant, "app", "secret", **self.auth_options)
        self.resources = ResourceManagementClient(**self.build_options(self.credential))
        self.resources.resource_groups.create_or_update("g", ResourceGroup(location=LOCATION))

    def build_options(self, credential: TokenCredential) -> dict[str, Any]:
        return {
            "credential": credential,
            "subscription_id": self.subscription,
            "base_url": self.url,
            "credential_scopes": [f"{self.url}/.default"],
            "polling_interval": 0.01,
        }

    def call_control(self, method: str, path: str, body: object) -> Any:
        headers = {"content-type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/_sim/{path}", json.dumps(body).encode(), headers, method=method
        )
        context = ssl.create_default_context(cafile=self.ca_file)
        with urllib.request.urlopen(request, context=context) as response:
            return json.loads(response.read() or "null")

    def test_each_credential_type_authenticates(self) -> None:
        token_file = self.enterContext(tempfile.NamedTemporaryFile("w"))
        print("a.service-account.token", end="", file=token_file, flush=True)
        self.call_control("PUT", "clients/pod", {"assertion": "a.service-account.token"})
        certificate = generate_certificate()
        self.call_control("PUT", "clients/signed", {"certificate": certificate.decode()})
        credentials: dict[str, TokenCredential] = {
            "signed": CertificateCredential(
                self.tenant, "signed", certificate_data=certificate, **self.auth_options
            ),
            "pod": WorkloadIdentityCredential(
                tenant_id=self.tenant,
                client_id="pod",
                token_file_path=token_file.name,
                **self.auth_options,
            ),
            "node": ManagedIdentityCredential(client_id="node"),
        }
        for client, credential in credentials.items():
            ResourceManagementClient(**self.build_options(credential)).resource_groups.get("g")
            self.assertEqual(len(self.call_control("POST", "requests", {"client": client})), 1)

    def test_wrong_secret_is_rejected(self) -> None:
        self.call_control("PUT", "clients/app", {"secret": "another"})
        credential = ClientSecretCredential(self.tenant, "app", "secret", **self.auth_options)
        with self.assertRaisesRegex(ClientAuthenticationError, "AADSTS7000215"):
            credential.get_token(f"{self.url}/.default")

    def test_wrong_certificate_or_private_key_is_rejected(self) -> None:
        registered = generate_certificate()
        unregistered = generate_certificate()
        self.call_control("PUT", "clients/app", {"certificate": registered.decode()})
        marker = b"-----BEGIN PRIVATE"
        forged = registered.partition(marker)[0] + marker + unregistered.partition(marker)[2]
        for pem, expected_message in [(unregistered, "thumbprint"), (forged, "signature")]:
            credential = CertificateCredential(
                self.tenant, "app", certificate_data=pem, **self.auth_options
            )
            with self.assertRaisesRegex(ClientAuthenticationError, expected_message):
                credential.get_token(f"{self.url}/.default")

    def test_storage_account_create_regenerate_key_and_delete(self) -> None:
        accounts = StorageManagementClient(**self.build_options(self.credential)).storage_accounts
        parameters = storage.StorageAccountCreateParameters(
            sku=storage.Sku(name="Standard_LRS"), kind="StorageV2", location=LOCATION
        )
        account = accounts.begin_create("g", "logs", parameters).result()
        self.assertEqual(account.primary_endpoints.blob, "https://logs.blob.core.windows.net/")
        before = accounts.list_keys("g", "logs")["keys"]
        self.assertEqual([key["keyName"] for key in before], ["key1", "key2"])
        regenerate = storage.StorageAccountRegenerateKeyParameters(key_name="key1")
        after = accounts.regenerate_key("g", "logs", regenerate)["keys"]
        self.assertNotEqual(after[0]["value"], before[0]["value"])
        accounts.delete("g", "logs")
        with self.assertRaises(ResourceNotFoundError):
            accounts.get_properties("g", "logs")

    def test_lists_paginate_and_group_delete_cascades(self) -> None:
        client = ManagedServiceIdentityClient(**self.build_options(self.credential))
        identities = client.user_assigned_identities
        for name in "abcde":
            identities.create_or_update("g", name, Identity(location=LOCATION))
        principal_ids = {identity.principal_id for identity in identities.list_by_subscription()}
        self.assertEqual(len(principal_ids), 5)
        listed = self.resources.resources.list_by_resource_group("g")
        self.assertEqual([resource.name for resource in listed], list("abcde"))
        self.resources.resource_groups.begin_delete("g").result()
        self.assertFalse(self.resources.resource_groups.check_existence("g"))
        self.assertEqual(list(identities.list_by_subscription()), [])

    def test_network_operations_are_polled_to_success_and_to_failure(self) -> None:
        client = NetworkManagementClient(**self.build_options(self.credential))
        networks, parameters = client.virtual_networks, VirtualNetwork(location=LOCATION)
        created = networks.begin_create_or_update("g", "n", parameters).result()
        self.assertEqual(created.provisioning_state, "Succeeded")
        client.subnets.begin_create_or_update("g", "n", "s", Subnet()).result()
        self.assertEqual([subnet.name for subnet in networks.get("g", "n").subnets], ["s"])
        failure = {"failOperation": {"code": "InUse", "message": "It is in use."}}
        self.call_control("POST", "faults", {"effect": failure, "times": 1})
        with self.assertRaisesRegex(HttpResponseError, "InUse"):
            networks.begin_delete("g", "n").result()
        networks.begin_delete("g", "n").result()
        self.assertEqual(list(networks.list("g")), [])

    def test_vault_provisioning_state_polling_soft_delete_and_purge(self) -> None:
        vaults = KeyVaultManagementClient(**self.build_options(self.credential)).vaults
        sku = keyvault.Sku(family="A", name="standard")
        parameters = keyvault.VaultCreateOrUpdateParameters(
            location=LOCATION, properties=keyvault.VaultProperties(tenant_id=self.tenant, sku=sku)
        )
        vault = vaults.begin_create_or_update("g", "v", parameters).result()
        self.assertEqual(vault.properties.provisioning_state, "Succeeded")
        vaults.delete("g", "v")
        self.assertEqual(vaults.get_deleted("v", LOCATION).name, "v")
        vaults.begin_purge_deleted("v", LOCATION).result()
        with self.assertRaises(ResourceNotFoundError):
            vaults.get_deleted("v", LOCATION)


if __name__ == "__main__":
    sys.addaudithook(allow_only_loopback)
    unittest.main()
