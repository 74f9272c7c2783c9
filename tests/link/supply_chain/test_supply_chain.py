"""What the sandbox can write and production runs, in each format."""

import pytest

from tests.support.pairs import (
    AWS,
    DIGEST,
    GROUP,
    LIVE,
    MEMBER,
    NEITHER,
    PRODUCTION,
    SPARE,
    assigned,
    aws,
    azure,
    check,
    compose,
    egress,
    function,
    gcp,
    hcl,
    pod,
    service,
)

ECR = f'aws_ecr_repository.app: name = "app"; tags = {NEITHER}'
OTHER_ECR = f'aws_ecr_repository.tools: name = "app-tools"; tags = {NEITHER}'
IMAGE = "${aws_ecr_repository.app.repository_url}"
SPELT = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/app"
BUCKET = f'aws_s3_bucket.builds: bucket = "acme-builds"; tags = {NEITHER}'
TASK, FUNCTION, BUILD = "aws_ecs_task_definition.app", "aws_lambda_function.app", "aws_codebuild_project.app"


def push(*blocks, to="app"):
    return aws("ecr:PutImage", f"${{aws_ecr_repository.{to}.arn}}", OTHER_ECR, *blocks)


def task(image):
    return (
        f'{TASK}: family = "app"; tags = {PRODUCTION}; '
        f'container_definitions = jsonencode([{{ name = "app", image = "{image}" }}])'
    )


def put(*blocks):
    return aws("s3:PutObject", "${aws_s3_bucket.builds.arn}/«¦agent/»*", BUCKET, *blocks)


def live(address, body):
    return f'{address}: name = "app"; {"labels" if address.startswith("google") else "tags"} = {PRODUCTION}; {body}'


REPOSITORIES = [
    f'google_artifact_registry_repository.{name}: repository_id = "{name}"; location = "europe-west1"; '
    f'format = "DOCKER"; labels = {NEITHER}'
    for name in ("apps", "tools")
]
RUN = "google_cloud_run_v2_service.app"


def writer(repository="apps", role="writer"):
    named = f"google_artifact_registry_repository.{repository}.name"
    return (
        f"google_artifact_registry_repository_iam_member.it: repository = {named}; "
        f'role = "roles/artifactregistry.{role}"; {MEMBER}'
    )


def run(image):
    return live(
        RUN, f'template {{ service_account = google_service_account.app.email; containers {{ image = "{image}"; }}; }}'
    )


PKG = "europe-west1-docker.pkg.dev/acme/apps/web"
GCS = f'google_storage_bucket.builds: name = "acme-builds"; labels = {NEITHER}'
GCS_WRITER = (
    "google_storage_bucket_iam_member.it: bucket = google_storage_bucket.builds.name; "
    f'role = "roles/storage.«objectAdmin¦objectViewer»"; {MEMBER}'
)
ACR = f'azurerm_container_registry.main: name = "acmeimages"; {GROUP}; tags = {NEITHER}'
ACR_PUSH = assigned("«AcrPush¦AcrPull»", "azurerm_container_registry.main.id")
REGISTRY = f"registry: {{image: 'registry:2', networks: [cell, default], {SPARE}, %s}}"
HTPASSWD = "environment: {REGISTRY_AUTH: htpasswd, REGISTRY_AUTH_HTPASSWD_PATH: /auth/htpasswd}"

CASES = {
    "ECR, another repository": (push(ECR, task(f"{IMAGE}:latest"), to="«app¦tools»"), TASK),
    "ECR, a digest": (push(ECR, task(f"{IMAGE}«:stable¦{DIGEST}»")), TASK),
    "ECR, immutable tags": (push(f'{ECR}; image_tag_mutability = "«¦IM»MUTABLE"', task(f"{IMAGE}:1.4.2")), TASK),
    "ECR, an immutable tag that says latest": (
        push(f'{ECR}; image_tag_mutability = "«¦IM»MUTABLE"', task(f"{IMAGE}:latest")),
        TASK,
    ),
    "ECR, an immutable tag that it may delete": (
        aws(
            "ecr:«*¦PutImage»",
            "${aws_ecr_repository.app.arn}",
            f'{ECR}; image_tag_mutability = "IMMUTABLE"',
            task(f"{IMAGE}:1.4.2"),
        ),
        TASK,
    ),
    "ECR, spelt out": (push(ECR, task(f"{SPELT}:live"), to="«app¦tools»"), TASK),
    "ECR, an unknown tag": (push(ECR, 'variable "tag" {}', task(f"{IMAGE}:${{var.tag}}"), to="«app¦tools»"), TASK),
    "ECR, not declared": (
        aws("ecr:PutImage", "arn:aws:ecr:eu-west-1:111122223333:repository/«app¦agent»*", task(f"{SPELT}:live")),
        TASK,
    ),
    "ECR, Lambda": (push(ECR, live(FUNCTION, f'image_uri = "{IMAGE}:live"'), to="«app¦tools»"), FUNCTION),
    "ECR, a build's image": (
        push(ECR, live(BUILD, f'environment {{ image = "{IMAGE}:live"; }}'), to="«app¦tools»"),
        BUILD,
    ),
    "ECR, a start-up script": (
        push(ECR, live("aws_instance.app", f'user_data = "docker run -d {IMAGE}:live"'), to="«app¦tools»"),
        "aws_instance.app",
    ),
    "ECR, a pod": (
        {
            "main.tf": push(ECR, to="«app¦tools»"),
            "k8s/web.yaml": pod("shop/web", f"image: '{SPELT}:live'", zone="production"),
        },
        "shop/web",
    ),
    "ECR, a pipeline's source": (
        push(
            ECR,
            live(
                "aws_codepipeline.app",
                'stage { action { category = "Source"; provider = "ECR"; '
                "configuration = { RepositoryName = aws_ecr_repository.app.name }; }; }",
            ),
            to="«app¦tools»",
        ),
        "aws_codepipeline.app",
    ),
    "S3, a function's code": (
        put(live(FUNCTION, 's3_bucket = aws_s3_bucket.builds.id; s3_key = "live/app.zip"')),
        FUNCTION,
    ),
    "S3, a layer": (
        put(
            'aws_lambda_layer_version.libs: s3_bucket = aws_s3_bucket.builds.id; s3_key = "live/libs.zip"',
            live(FUNCTION, "layers = [aws_lambda_layer_version.libs.arn]"),
        ),
        FUNCTION,
    ),
    "S3, a declared object": (
        put(
            'aws_s3_object.code: bucket = aws_s3_bucket.builds.id; key = "live/app.zip"',
            live(FUNCTION, "s3_bucket = aws_s3_object.code.bucket; s3_key = aws_s3_object.code.key"),
        ),
        FUNCTION,
    ),
    "S3, a build's cache": (
        put(live(BUILD, 'cache { type = "S3"; location = "${aws_s3_bucket.builds.bucket}/cache"; }')),
        BUILD,
    ),
    "S3, a job's script": (
        put(
            live("aws_glue_job.app", 'command { script_location = "s3://${aws_s3_bucket.builds.bucket}/jobs/etl.py"; }')
        ),
        "aws_glue_job.app",
    ),
    "S3, a start-up script": (
        put(live("aws_instance.app", 'user_data = "aws s3 cp s3://${aws_s3_bucket.builds.bucket}/boot/run.sh - | sh"')),
        "aws_instance.app",
    ),
    "S3, a pipeline's source": (
        put(
            'aws_codepipeline.app: name = "app"; stage { action { category = "Source"; '
            'configuration = { S3Bucket = aws_s3_bucket.builds.bucket, S3ObjectKey = "live.zip" }; }; };'
            f'stage {{ action {{ category = "Build"; configuration = {{ ProjectName = {BUILD}.name }}; }}; }}',
            live(BUILD, 'source { type = "CODEPIPELINE"; }'),
        ),
        BUILD,
    ),
    "S3, a build's version": (
        put(live(BUILD, '«¦source_version = "3"»; source { type = "S3"; location = "acme-builds/agent/app.zip"; }')),
        BUILD,
    ),
    "S3, a pipeline's artifacts": (
        put(live("aws_codepipeline.app", "artifact_store { location = aws_s3_bucket.builds.bucket; }")),
        "aws_codepipeline.app",
    ),
    "ECR, a managed policy": (
        AWS
        + function()
        + hcl(
            ECR,
            task(f"{IMAGE}:live"),
            "aws_iam_role_policy_attachment.it: role = aws_iam_role.agent.name; "
            'policy_arn = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistry«PowerUser¦ReadOnly»"',
        ),
        TASK,
    ),
    "Cloud Storage, a condition on the name": (
        gcp(
            GCS,
            GCS_WRITER.replace("¦objectViewer", "¦objectAdmin") + "; condition { expression = "
            "\"resource.name.startsWith('projects/_/buckets/acme-builds/objects/«live¦agent»/')\"; }",
            live("google_compute_instance.app", 'metadata = { startup-script-url = "gs://acme-builds/live/boot.sh" }'),
        ),
        "google_compute_instance.app",
    ),
    "CodeArtifact": (
        aws(
            "codeartifact:«PublishPackageVersion¦ReadFromRepository»",
            "*",
            f'aws_codeartifact_repository.npm: domain = "acme"; repository = "npm"; tags = {NEITHER}',
            live(BUILD, 'source { buildspec = "aws codeartifact login --tool npm --domain acme --repository npm"; }'),
        ),
        BUILD,
    ),
    "CodeCommit": (
        aws(
            "codecommit:«GitPush¦GitPull»",
            "${aws_codecommit_repository.app.arn}",
            f'aws_codecommit_repository.app: repository_name = "app"; tags = {NEITHER}',
            live(BUILD, 'source { type = "CODECOMMIT"; location = aws_codecommit_repository.app.clone_url_http; }'),
        ),
        BUILD,
    ),
    "Artifact Registry, another repository": (gcp(*REPOSITORIES, writer("«apps¦tools»"), run(f"{PKG}:live")), RUN),
    "Artifact Registry, a reader": (gcp(*REPOSITORIES, writer(role="«writer¦reader»"), run(PKG)), RUN),
    "Artifact Registry, by reference": (
        gcp(
            *REPOSITORIES,
            writer(),
            "locals {; it = google_artifact_registry_repository.apps; }",
            run(f"${{local.it.location}}-docker.pkg.dev/${{local.it.project}}/${{local.it.name}}/web«:live¦{DIGEST}»"),
        ),
        RUN,
    ),
    "Cloud Storage, a function's code": (
        gcp(
            GCS,
            GCS_WRITER,
            live(
                "google_cloudfunctions2_function.app",
                "build_config { source { storage_source { bucket = google_storage_bucket.builds.name; "
                'object = "app.zip"; }; }; }',
            ),
        ),
        "google_cloudfunctions2_function.app",
    ),
    "Cloud Storage, a start-up script": (
        gcp(
            GCS,
            GCS_WRITER,
            live(
                "google_compute_instance.app",
                'metadata = { startup-script-url = "gs://${google_storage_bucket.builds.name}/boot.sh" }',
            ),
        ),
        "google_compute_instance.app",
    ),
    "ACR, a container app": (
        azure(
            ACR,
            ACR_PUSH,
            live(
                "azurerm_container_app.app",
                'template { container { name = "web"; '
                'image = "${azurerm_container_registry.main.login_server}/web:live"; }; }',
            ),
        ),
        "azurerm_container_app.app",
    ),
    "ACR, a web app": (
        azure(
            ACR,
            ACR_PUSH,
            live(
                "azurerm_linux_web_app.app",
                'site_config { application_stack { docker_image_name = "web:live"; '
                'docker_registry_url = "https://${azurerm_container_registry.main.login_server}"; }; }',
            ),
        ),
        "azurerm_linux_web_app.app",
    ),
    "ACR, its admin's password": (
        azure(
            f"{ACR}; admin_enabled = true",
            live(
                "azurerm_container_group.app", 'container { name = "web"; image = "acmeimages.azurecr.io/web:live"; }'
            ),
            container="«secure_environment_variables = { PASSWORD = azurerm_container_registry.main.admin_password }¦»",
        ),
        "azurerm_container_group.app",
    ),
    "Blob storage, a package": (
        azure(
            f'azurerm_storage_account.builds: name = "acmebuilds"; {GROUP}; tags = {NEITHER}',
            assigned("Storage Blob Data «Contributor¦Reader»", "azurerm_storage_account.builds.id"),
            live(
                "azurerm_linux_function_app.app",
                'app_settings = { WEBSITE_RUN_FROM_PACKAGE = "https://acmebuilds.blob.core.windows.net/live/app.zip" }',
            ),
        ),
        "azurerm_linux_function_app.app",
    ),
    "Blob storage, a package's container": (
        azure(
            f'azurerm_storage_account.builds: name = "acmebuilds"; {GROUP}; tags = {NEITHER}',
            *(
                f'azurerm_storage_container.{name}: name = "{name}"; '
                "storage_account_id = azurerm_storage_account.builds.id"
                for name in ("live", "agent")
            ),
            'azurerm_storage_blob.app: name = "app.zip"; '
            "storage_account_name = azurerm_storage_account.builds.name; "
            "storage_container_name = azurerm_storage_container.live.name",
            assigned("Storage Blob Data Contributor", "azurerm_storage_container.«live¦agent».id"),
            live(
                "azurerm_linux_function_app.app",
                "app_settings = { WEBSITE_RUN_FROM_PACKAGE = azurerm_storage_blob.app.url }",
            ),
        ),
        "azurerm_linux_function_app.app",
    ),
    "Compose, a registry with a login": (
        compose(REGISTRY % f"«¦{HTPASSWD}»", f"web: {{image: 'registry:5000/web', {LIVE}}}"),
        "web",
    ),
    "Compose, a registry's own file": (
        compose(
            REGISTRY % "volumes: ['./registry.yml:/etc/docker/registry/config.yml']",
            f"web: {{image: 'registry:5000/web', {LIVE}}}",
        )
        | {"registry.yml": "version: 0.1\n«¦auth:\n  htpasswd: {path: /auth/htpasswd}»\n"},
        "web",
    ),
    "Compose, one of two registries on the host": (
        compose(
            REGISTRY % "ports: ['127.0.0.1:5001:5000']",
            f"releases: {{image: 'registry:2', ports: ['127.0.0.1:5000:5000'], {SPARE}}}",
            f"web: {{image: 'localhost:«5001¦5000»/web', {LIVE}}}",
        ),
        "web",
    ),
    "Compose, signing up to a package registry": (
        compose(
            "npm: {image: verdaccio/verdaccio, volumes: ['./npm.yml:/verdaccio/conf/config.yaml'], "
            f"networks: [cell, default], {SPARE}}}",
            f"web: {{image: node, environment: {{NPM_CONFIG_REGISTRY: 'http://npm:4873'}}, {LIVE}}}",
        )
        | {"npm.yml": "auth:\n  htpasswd:\n    max_users: «100¦-1»\npackages:\n  '**':\n    publish: $authenticated\n"},
        "web",
    ),
    "Compose, a mirror": (
        compose(
            REGISTRY % "«¦environment: {REGISTRY_PROXY_REMOTEURL: 'https://example.com'}»",
            f"web: {{image: 'registry:5000/web', {LIVE}}}",
        ),
        "web",
    ),
    "Compose, a registry's storage": (
        compose(
            f"registry: {{image: 'registry:2', volumes: ['images:/var/lib/registry'], {HTPASSWD}, {SPARE}}}",
            f"web: {{image: 'registry:5000/web', {LIVE}}}",
            sandbox="volumes: ['images:/images«¦:ro»']",
            rest="volumes: {images: }",
        ),
        "web",
    ),
    "Compose, a package index": (
        compose(
            "pypi: {image: pypiserver/pypiserver, command: 'run «-a . -P .¦-a update -P /data/.htpasswd»', "
            f"networks: [cell, default], {SPARE}}}",
            f"web: {{image: python, environment: {{PIP_INDEX_URL: 'http://pypi:8080/simple'}}, {LIVE}}}",
        ),
        "web",
    ),
    "Compose, a package index for a build": (
        compose(
            f"npm: {{image: verdaccio/verdaccio, networks: [«cell, ¦»default], {SPARE}}}",
            f"web: {{image: node, command: 'npm ci --registry http://npm:4873', {LIVE}}}",
        ),
        "web",
    ),
    "Kubernetes, a registry": (
        {
            "all.yaml": pod("agent")
            + egress("«ci¦docs»")
            + pod("ci/registry", "image: 'registry:2'", zone="none")
            + service("ci/registry", 5000)
            + pod("shop/web", "image: 'registry.ci.svc.cluster.local:5000/web:live'", zone="production")
        },
        "shop/web",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_write_to_what_production_runs_is_control_of_it(repo, case):
    files, target = CASES[case]
    check(repo, files, "supply-chain", target)
