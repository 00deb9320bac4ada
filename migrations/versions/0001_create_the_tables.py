"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("arguments", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("batch", sa.String(), nullable=True),
        sa.Column(
            "queue",
            sa.Enum("INTERACTIVE", "BATCH", name="queue", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column(
            "state",
            sa.Enum(
                "QUEUED",
                "RUNNING",
                "DONE",
                "FAILED",
                "CANCELLED",
                name="jobstate",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("worker", sa.String(), nullable=True),
        sa.Column("lease", sa.String(), nullable=True),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=True),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_batch"), "jobs", ["batch"], unique=False)
    op.create_index(op.f("ix_jobs_key_state"), "jobs", ["key", "state"], unique=False)
    op.create_index(op.f("ix_jobs_state_queue_id"), "jobs", ["state", "queue", "id"], unique=False)
    op.create_index(op.f("ix_jobs_subject"), "jobs", ["subject"], unique=False)
    op.create_table(
        "marker_settings",
        sa.Column("marker", sa.String(), nullable=False),
        sa.Column("target_error", sa.Double(), nullable=False),
        sa.Column("threshold_bits", sa.Double(), nullable=True),
        sa.Column("cutoff_percent", sa.Double(), nullable=True),
        sa.Column("validated_model", sa.String(), nullable=True),
        sa.PrimaryKeyConstraint("marker", name=op.f("pk_marker_settings")),
    )
    op.create_table(
        "patients",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_patients")),
        sa.UniqueConstraint("key", name=op.f("uq_patients_key")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reference_changes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reference_changes")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username_sha256", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_attempts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_sign_in_attempts_address"), "sign_in_attempts", ["address"], unique=False)
    op.create_index(
        op.f("ix_sign_in_attempts_username_sha256"), "sign_in_attempts", ["username_sha256"], unique=False
    )
    op.create_table(
        "slides",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(
            "state",
            sa.Enum(
                "PREPARING", "NEEDS_SCALE", "READY", "FAILED", name="slidestate", native_enum=False, length=40
            ),
            nullable=False,
        ),
        sa.Column("problem", sa.String(), nullable=False),
        sa.Column("checksum", sa.String(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("files", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("pyramid", sa.String(), nullable=True),
        sa.Column("server_path", sa.String(), nullable=True),
        sa.Column("server_stamp", sa.String(), nullable=True),
        sa.Column("format", sa.String(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("origin_x", sa.Integer(), nullable=False),
        sa.Column("origin_y", sa.Integer(), nullable=False),
        sa.Column("mpp", sa.Double(), nullable=True),
        sa.Column(
            "mpp_source",
            sa.Enum("FILE", "ENTERED", "OBJECTIVE", name="scalesource", native_enum=False, length=40),
            nullable=True,
        ),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_slides")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_slides_checksum"), "slides", ["checksum"], unique=False)
    op.create_table(
        "stored_files",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_stored_files")),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column(
            "role",
            sa.Enum("VIEWER", "PATHOLOGIST", "ADMIN", name="role", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.Column("oidc_subject", sa.String(), nullable=True),
        sa.Column("disabled", sa.Boolean(), nullable=False),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("oidc_subject", name=op.f("uq_users_oidc_subject")),
        sa.UniqueConstraint("username", name=op.f("uq_users_username")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column(
            "queue",
            sa.Enum("INTERACTIVE", "BATCH", name="queue", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_workers")),
    )
    op.create_table(
        "analyses",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("checksum", sa.String(), nullable=False),
        sa.Column("mpp", sa.Double(), nullable=False),
        sa.Column("stain", sa.Enum("HE", "IHC", name="stain", native_enum=False, length=40), nullable=False),
        sa.Column("method", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("flags", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("margin", sa.Integer(), nullable=False),
        sa.Column("nuclei", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["slide_id"], ["slides.id"], name=op.f("fk_analyses_slide_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_analyses")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_analyses_model"), "analyses", ["model"], unique=False)
    op.create_index(op.f("ix_analyses_slide_id"), "analyses", ["slide_id"], unique=False)
    op.create_table(
        "audit_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("detail", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_audit_events_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_events")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_audit_events_subject"), "audit_events", ["subject"], unique=False)
    op.create_index(op.f("ix_audit_events_user_id"), "audit_events", ["user_id"], unique=False)
    op.create_table(
        "model_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("scope", sa.String(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("summary", sa.String(), nullable=False),
        sa.Column("evaluation", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("trained_by_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["file"], ["stored_files.name"], name=op.f("fk_model_versions_file")),
        sa.ForeignKeyConstraint(
            ["trained_by_id"], ["users.id"], name=op.f("fk_model_versions_trained_by_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_versions")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_model_versions_kind_scope"),
        "model_versions",
        ["kind", "scope"],
        unique=True,
        sqlite_where=sa.text("active"),
        postgresql_where=sa.text("active"),
    )
    op.create_table(
        "regions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(
            "kind",
            sa.Enum("ROI", "EXCLUSION", name="regionkind", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("geometry", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("classification", sa.String(), nullable=False),
        sa.Column("created_by", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("removed_at", sa.DateTime(), nullable=True),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["created_by"], ["users.id"], name=op.f("fk_regions_created_by"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["slide_id"], ["slides.id"], name=op.f("fk_regions_slide_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_regions")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_regions_slide_id"), "regions", ["slide_id"], unique=False)
    op.create_table(
        "sheet_imports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("sheet", sa.LargeBinary(), nullable=True),
        sa.Column("images", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("batch", sa.String(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sheet_imports_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sheet_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_sheet_imports_user_id"), "sheet_imports", ["user_id"], unique=False)
    op.create_table(
        "tma_arrays",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("marker", sa.String(), nullable=False),
        sa.Column("antibody_clone", sa.String(), nullable=False),
        sa.Column("staining_run", sa.String(), nullable=False),
        sa.Column(
            "layout",
            sa.Enum(
                "UNDECIDED",
                "SLIDE",
                "NAMED_SPOTS",
                "NUMBERED_SPOTS",
                name="layout",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("slide_id", sa.Integer(), nullable=True),
        sa.Column("failure", sa.String(), nullable=False),
        sa.Column("grid_version", sa.Integer(), nullable=False),
        sa.Column("sample_share", sa.Double(), nullable=False),
        sa.Column(
            "rollup",
            sa.Enum("POOLED", "MEAN", "MEDIAN", "MAXIMUM", name="method", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("mapped_at", sa.DateTime(), nullable=True),
        sa.Column("released_controls", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("release_reason", sa.String(), nullable=False),
        sa.Column("released_by_id", sa.Integer(), nullable=True),
        sa.Column("signed_off_by_id", sa.Integer(), nullable=True),
        sa.Column("signed_off_at", sa.DateTime(), nullable=True),
        sa.Column("deleted_at", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["released_by_id"], ["users.id"], name=op.f("fk_tma_arrays_released_by_id")),
        sa.ForeignKeyConstraint(
            ["signed_off_by_id"], ["users.id"], name=op.f("fk_tma_arrays_signed_off_by_id")
        ),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name=op.f("fk_tma_arrays_slide_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_arrays")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tma_arrays_marker"), "tma_arrays", ["marker"], unique=False)
    op.create_index(op.f("ix_tma_arrays_slide_id"), "tma_arrays", ["slide_id"], unique=False)
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column(
            "purpose",
            sa.Enum("SESSION", "API", "INVITATION", name="purpose", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tokens_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("sha256", name=op.f("uq_tokens_sha256")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tokens_user_id"), "tokens", ["user_id"], unique=False)
    op.create_table(
        "uploads",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.String(), nullable=True),
        sa.Column("server_path", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_uploads_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uploads")),
        sqlite_autoincrement=False,
    )
    op.create_index(op.f("ix_uploads_created_at"), "uploads", ["created_at"], unique=False)
    op.create_index(op.f("ix_uploads_user_id"), "uploads", ["user_id"], unique=False)
    op.create_table(
        "cases",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("patient_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("box_x", sa.Integer(), nullable=True),
        sa.Column("box_y", sa.Integer(), nullable=True),
        sa.Column("box_width", sa.Integer(), nullable=True),
        sa.Column("box_height", sa.Integer(), nullable=True),
        sa.Column(
            "state",
            sa.Enum(
                "WAITING",
                "NEEDS_SCALE",
                "WHOLE_SLIDE",
                "ANALYSED",
                "FAILED",
                name="casestate",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("failure", sa.String(), nullable=True),
        sa.Column(
            "queue",
            sa.Enum("INTERACTIVE", "BATCH", name="queue", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("classical", sa.Boolean(), nullable=False),
        sa.Column("analysis_id", sa.Integer(), nullable=True),
        sa.Column("age", sa.Integer(), nullable=True),
        sa.Column("surgery_type", sa.String(), nullable=True),
        sa.Column("psa", sa.Double(), nullable=True),
        sa.Column("stage", sa.String(), nullable=True),
        sa.Column("prior_treatment", sa.String(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.Column("other_data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("reference_reading_id", sa.Integer(), nullable=True),
        sa.Column("shown_reading_id", sa.Integer(), nullable=True),
        sa.Column("signed_off_by_id", sa.Integer(), nullable=True),
        sa.Column("signed_off_at", sa.DateTime(), nullable=True),
        sa.Column("readers_disagree", sa.Boolean(), nullable=False),
        sa.Column("is_reference", sa.Boolean(), nullable=False),
        sa.Column("search_text", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("deleted_at", sa.DateTime(), nullable=True),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name=op.f("fk_cases_analysis_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["patient_id"], ["patients.id"], name=op.f("fk_cases_patient_id")),
        sa.ForeignKeyConstraint(["signed_off_by_id"], ["users.id"], name=op.f("fk_cases_signed_off_by_id")),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name=op.f("fk_cases_slide_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
        sa.UniqueConstraint("key", name=op.f("uq_cases_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_cases_analysis_id"), "cases", ["analysis_id"], unique=False)
    op.create_index(
        op.f("ix_cases_deleted_at"),
        "cases",
        ["deleted_at"],
        unique=False,
        sqlite_where=sa.text("deleted_at IS NOT NULL"),
        postgresql_where=sa.text("deleted_at IS NOT NULL"),
    )
    op.create_index(op.f("ix_cases_patient_id"), "cases", ["patient_id"], unique=False)
    op.create_index(op.f("ix_cases_readers_disagree"), "cases", ["readers_disagree"], unique=False)
    op.create_index(
        op.f("ix_cases_reference_reading_id_state_id"),
        "cases",
        ["reference_reading_id", "state", "id"],
        unique=False,
    )
    op.create_index(op.f("ix_cases_slide_id"), "cases", ["slide_id"], unique=False)
    op.create_index(op.f("ix_cases_state_id"), "cases", ["state", "id"], unique=False)
    op.create_table(
        "descriptions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("analysis_id", sa.Integer(), nullable=True),
        sa.Column("region_id", sa.Integer(), nullable=True),
        sa.Column("mpp", sa.Double(), nullable=False),
        sa.Column("segmentation", sa.String(), nullable=False),
        sa.Column("features", sa.String(), nullable=False),
        sa.Column("encoder", sa.String(), nullable=False),
        sa.Column("doubts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("morphology", sa.LargeBinary(), nullable=False),
        sa.Column("embedding", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name=op.f("fk_descriptions_analysis_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["region_id"], ["regions.id"], name=op.f("fk_descriptions_region_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_descriptions")),
        sa.UniqueConstraint("analysis_id", name=op.f("uq_descriptions_analysis_id")),
        sa.UniqueConstraint("region_id", name=op.f("uq_descriptions_region_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "paper_features",
        sa.Column("analysis_id", sa.Integer(), nullable=False),
        sa.Column("region_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("values", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name=op.f("fk_paper_features_analysis_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("analysis_id", name=op.f("pk_paper_features")),
    )
    op.create_table(
        "survey_patches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("stain", sa.Enum("HE", "IHC", name="stain", native_enum=False, length=40), nullable=False),
        sa.Column("tissue_share", sa.Double(), nullable=False),
        sa.Column("analysis_id", sa.Integer(), nullable=True),
        sa.Column("failure", sa.String(), nullable=False),
        sa.Column("measures", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Integer(), nullable=False),
        sa.Column("y", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name=op.f("fk_survey_patches_analysis_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["slide_id"], ["slides.id"], name=op.f("fk_survey_patches_slide_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_survey_patches")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_survey_patches_analysis_id"), "survey_patches", ["analysis_id"], unique=False)
    op.create_index(op.f("ix_survey_patches_slide_id"), "survey_patches", ["slide_id"], unique=False)
    op.create_table(
        "tma_cores",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("array_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("column", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("name_digest", sa.String(), nullable=True),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column("radius", sa.Double(), nullable=False),
        sa.Column("lot", sa.Double(), nullable=False),
        sa.Column(
            "state",
            sa.Enum(
                "MISSING",
                "WAITING",
                "MEASURED",
                "FAILED",
                "ERASED",
                name="corestate",
                native_enum=False,
                length=40,
            ),
            nullable=False,
        ),
        sa.Column("failure", sa.String(), nullable=False),
        sa.Column("analysis_id", sa.Integer(), nullable=True),
        sa.Column("patient_id", sa.Integer(), nullable=True),
        sa.Column(
            "control",
            sa.Enum("POSITIVE", "NEGATIVE", "ORIENTATION", name="control", native_enum=False, length=40),
            nullable=True,
        ),
        sa.Column(
            "tissue",
            sa.Enum(
                "INVASIVE", "IN_SITU", "BENIGN", "NO_TUMOUR", name="tissuecall", native_enum=False, length=40
            ),
            nullable=True,
        ),
        sa.Column("tissue_by_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["analysis_id"], ["analyses.id"], name=op.f("fk_tma_cores_analysis_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["array_id"], ["tma_arrays.id"], name=op.f("fk_tma_cores_array_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["patient_id"], ["patients.id"], name=op.f("fk_tma_cores_patient_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name=op.f("fk_tma_cores_slide_id")),
        sa.ForeignKeyConstraint(["tissue_by_id"], ["users.id"], name=op.f("fk_tma_cores_tissue_by_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_cores")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tma_cores_analysis_id"), "tma_cores", ["analysis_id"], unique=False)
    op.create_index(op.f("ix_tma_cores_array_id"), "tma_cores", ["array_id"], unique=False)
    op.create_index(op.f("ix_tma_cores_name_digest"), "tma_cores", ["name_digest"], unique=False)
    op.create_index(op.f("ix_tma_cores_patient_id"), "tma_cores", ["patient_id"], unique=False)
    op.create_index(op.f("ix_tma_cores_slide_id"), "tma_cores", ["slide_id"], unique=False)
    op.create_table(
        "core_grids",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("positions", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_core_grids_case_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("case_id", name=op.f("pk_core_grids")),
    )
    op.create_table(
        "infrared_images",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column(
            "kind",
            sa.Enum("CUBE", "COLOUR_CODED", name="imagekind", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("parts", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("checksum", sa.String(), nullable=False),
        sa.Column("file", sa.String(), nullable=True),
        sa.Column("picture", sa.String(), nullable=True),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("bands", sa.String(), nullable=False),
        sa.Column("pixel_um", sa.Double(), nullable=True),
        sa.Column("colours", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("legend", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["case_id"], ["cases.id"], name=op.f("fk_infrared_images_case_id")),
        sa.ForeignKeyConstraint(["file"], ["stored_files.name"], name=op.f("fk_infrared_images_file")),
        sa.ForeignKeyConstraint(["picture"], ["stored_files.name"], name=op.f("fk_infrared_images_picture")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_infrared_images")),
        sa.UniqueConstraint("case_id", name=op.f("uq_infrared_images_case_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "match_feedback",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("region_id", sa.Integer(), nullable=True),
        sa.Column("match_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("better", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_match_feedback_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["match_id"], ["cases.id"], name=op.f("fk_match_feedback_match_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["region_id"], ["regions.id"], name=op.f("fk_match_feedback_region_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_match_feedback_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_match_feedback")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_match_feedback_case_id"), "match_feedback", ["case_id"], unique=False)
    op.create_index(op.f("ix_match_feedback_match_id"), "match_feedback", ["match_id"], unique=False)
    op.create_index(op.f("ix_match_feedback_region_id"), "match_feedback", ["region_id"], unique=False)
    op.create_index(op.f("ix_match_feedback_user_id"), "match_feedback", ["user_id"], unique=False)
    op.create_table(
        "readings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("reader_id", sa.Integer(), nullable=True),
        sa.Column("reader_name", sa.String(), nullable=False),
        sa.Column("gland_crowding", sa.SmallInteger(), nullable=True),
        sa.Column("gland_roundness", sa.SmallInteger(), nullable=True),
        sa.Column("stromal_reaction", sa.SmallInteger(), nullable=True),
        sa.Column("nuclear_grade", sa.SmallInteger(), nullable=True),
        sa.Column("clefts", sa.SmallInteger(), nullable=True),
        sa.Column("lumen_gland_ratio", sa.SmallInteger(), nullable=True),
        sa.Column("gland_continuity", sa.SmallInteger(), nullable=True),
        sa.Column("cell_separation", sa.SmallInteger(), nullable=True),
        sa.Column("gleason", sa.String(), nullable=True),
        sa.Column("gleason_level", sa.SmallInteger(), nullable=True),
        sa.Column("percent_pattern_4", sa.SmallInteger(), nullable=True),
        sa.Column("cribriform_or_intraductal", sa.Boolean(), nullable=True),
        sa.Column("variant", sa.String(), nullable=True),
        sa.Column("benign_mimic", sa.String(), nullable=True),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("saw_suggestion", sa.Boolean(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_readings_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["reader_id"], ["users.id"], name=op.f("fk_readings_reader_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_readings")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_readings_case_id"), "readings", ["case_id"], unique=False)
    op.create_index(op.f("ix_readings_reader_id"), "readings", ["reader_id"], unique=False)
    op.create_table(
        "suggestion_views",
        sa.Column("case_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_suggestion_views_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_suggestion_views_user_id")),
        sa.PrimaryKeyConstraint("case_id", "user_id", name=op.f("pk_suggestion_views")),
    )
    op.create_table(
        "tma_corrections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("core_id", sa.Integer(), nullable=False),
        sa.Column("x", sa.Double(), nullable=False),
        sa.Column("y", sa.Double(), nullable=False),
        sa.Column(
            "call",
            sa.Enum("POSITIVE", "NEGATIVE", "IGNORED", name="call", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("by_id", sa.Integer(), nullable=False),
        sa.Column("removed_at", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["by_id"], ["users.id"], name=op.f("fk_tma_corrections_by_id")),
        sa.ForeignKeyConstraint(
            ["core_id"], ["tma_cores.id"], name=op.f("fk_tma_corrections_core_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_corrections")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tma_corrections_core_id"), "tma_corrections", ["core_id"], unique=False)
    op.create_table(
        "tma_results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("core_id", sa.Integer(), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("measurement_json", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("score_json", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("uncorrected_json", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("checksum", sa.String(), nullable=False),
        sa.Column("mpp", sa.Double(), nullable=False),
        sa.Column("box", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("region_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("has_roi", sa.Boolean(), nullable=False),
        sa.Column("correction_ids", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("segmentation_model", sa.String(), nullable=False),
        sa.Column("scoring_model", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["core_id"], ["tma_cores.id"], name=op.f("fk_tma_results_core_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_results")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tma_results_core_id"), "tma_results", ["core_id"], unique=False)
    op.create_table(
        "tma_sightings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("core_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["core_id"], ["tma_cores.id"], name=op.f("fk_tma_sightings_core_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_tma_sightings_user_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_sightings")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_tma_sightings_core_id_user_id"), "tma_sightings", ["core_id", "user_id"], unique=False
    )
    op.create_table(
        "infrared_fits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("classifier_id", sa.Integer(), nullable=True),
        sa.Column("cell_types", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("matrix", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("degrees", sa.Double(), nullable=False),
        sa.Column("mirrored", sa.Boolean(), nullable=False),
        sa.Column("correlation", sa.Double(), nullable=False),
        sa.Column("margin", sa.Double(), nullable=False),
        sa.Column("least_margin", sa.Double(), nullable=False),
        sa.Column("coverage", sa.Double(), nullable=False),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("accepted_at", sa.DateTime(), nullable=True),
        sa.Column("accepted_by_id", sa.Integer(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["accepted_by_id"], ["users.id"], name=op.f("fk_infrared_fits_accepted_by_id")
        ),
        sa.ForeignKeyConstraint(
            ["classifier_id"], ["model_versions.id"], name=op.f("fk_infrared_fits_classifier_id")
        ),
        sa.ForeignKeyConstraint(["file"], ["stored_files.name"], name=op.f("fk_infrared_fits_file")),
        sa.ForeignKeyConstraint(["image_id"], ["infrared_images.id"], name=op.f("fk_infrared_fits_image_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_infrared_fits")),
        sa.UniqueConstraint("image_id", name=op.f("uq_infrared_fits_image_id")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "infrared_regions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("image_id", sa.Integer(), nullable=False),
        sa.Column("cell_type", sa.String(), nullable=False),
        sa.Column("points", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_by_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["created_by_id"], ["users.id"], name=op.f("fk_infrared_regions_created_by_id")
        ),
        sa.ForeignKeyConstraint(
            ["image_id"], ["infrared_images.id"], name=op.f("fk_infrared_regions_image_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_infrared_regions")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_infrared_regions_image_id"), "infrared_regions", ["image_id"], unique=False)
    op.create_table(
        "tma_readings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("core_id", sa.Integer(), nullable=False),
        sa.Column("reader_id", sa.Integer(), nullable=True),
        sa.Column("reader_name", sa.String(), nullable=False),
        sa.Column(
            "kind",
            sa.Enum("ENTERED", "ACCEPTED", "IMPORTED", name="readingkind", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("qsp", sa.Integer(), nullable=True),
        sa.Column("qss", sa.Integer(), nullable=True),
        sa.Column("percent", sa.Double(), nullable=True),
        sa.Column("unscorable_reason", sa.String(), nullable=True),
        sa.Column("saw_suggestion", sa.Boolean(), nullable=False),
        sa.Column(
            "picked",
            sa.Enum("FLAGGED", "SAMPLE", "CHOSEN", "SECOND", name="picked", native_enum=False, length=40),
            nullable=False,
        ),
        sa.Column("chance", sa.Double(), nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=True),
        sa.Column("undone_at", sa.DateTime(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["core_id"], ["tma_cores.id"], name=op.f("fk_tma_readings_core_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["reader_id"], ["users.id"], name=op.f("fk_tma_readings_reader_id")),
        sa.ForeignKeyConstraint(
            ["result_id"], ["tma_results.id"], name=op.f("fk_tma_readings_result_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tma_readings")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_tma_readings_core_id"), "tma_readings", ["core_id"], unique=False)
    op.create_index(op.f("ix_tma_readings_result_id"), "tma_readings", ["result_id"], unique=False)
