CREATE SEQUENCE "cafesocial"."partner_serials" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1;--> statement-breakpoint
CREATE TABLE "cafesocial"."clients" (
	"id" text PRIMARY KEY DEFAULT 'prt_' || nextval('cafesocial.partner_serials') NOT NULL,
	"name" text,
	"plan" text,
	"overrides" jsonb DEFAULT '{}'::jsonb NOT NULL,
	"suspended" boolean DEFAULT false NOT NULL,
	"mode" text,
	"redirect_uris" text[] DEFAULT '{}' NOT NULL,
	"is_public_client" boolean DEFAULT false NOT NULL,
	"created_at" timestamp (3) with time zone DEFAULT clock_timestamp() NOT NULL,
	"revision" bigint NOT NULL,
	CONSTRAINT "clients_revision_unique" UNIQUE("revision")
);
--> statement-breakpoint
-- So that no change comes between the copy and the drop.
LOCK TABLE "cafesocial"."partners", "cafesocial"."client_settings" IN ACCESS EXCLUSIVE MODE;--> statement-breakpoint
INSERT INTO "cafesocial"."clients" ("id", "plan", "overrides", "suspended", "revision")
SELECT "client_id", "plan", "overrides", "suspended", "revision" FROM "cafesocial"."client_settings";--> statement-breakpoint
INSERT INTO "cafesocial"."clients" ("id", "name", "plan", "overrides", "suspended", "redirect_uris", "is_public_client", "created_at", "revision")
SELECT 'prt_' || "id", "name", "plan", "overrides", "suspended", "redirect_uris", "is_public_client", "created_at",
	(SELECT coalesce(max("revision"), 0) FROM "cafesocial"."client_settings") + row_number() OVER (ORDER BY "id")
FROM "cafesocial"."partners";--> statement-breakpoint
SELECT setval('cafesocial.partner_serials', "last_value", "is_called") FROM "cafesocial"."partners_id_seq";--> statement-breakpoint
DROP INDEX "cafesocial"."api_keys_by_partner";--> statement-breakpoint
ALTER TABLE "cafesocial"."api_keys" DROP CONSTRAINT "api_keys_partner_id_partners_id_fk";--> statement-breakpoint
ALTER TABLE "cafesocial"."api_keys" RENAME COLUMN "partner_id" TO "client_id";--> statement-breakpoint
ALTER TABLE "cafesocial"."api_keys" ALTER COLUMN "client_id" TYPE text USING 'prt_' || "client_id";--> statement-breakpoint
ALTER TABLE "cafesocial"."api_keys" ADD CONSTRAINT "api_keys_client_id_clients_id_fk" FOREIGN KEY ("client_id") REFERENCES "cafesocial"."clients"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "cafesocial"."webhook_endpoints" DROP CONSTRAINT "webhook_endpoints_partner_id_partners_id_fk";--> statement-breakpoint
ALTER TABLE "cafesocial"."webhook_endpoints" RENAME COLUMN "partner_id" TO "client_id";--> statement-breakpoint
ALTER TABLE "cafesocial"."webhook_endpoints" ALTER COLUMN "client_id" TYPE text USING 'prt_' || "client_id";--> statement-breakpoint
ALTER TABLE "cafesocial"."webhook_endpoints" ADD CONSTRAINT "webhook_endpoints_client_id_clients_id_fk" FOREIGN KEY ("client_id") REFERENCES "cafesocial"."clients"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "api_keys_by_client" ON "cafesocial"."api_keys" USING btree ("client_id","id");--> statement-breakpoint
DROP TABLE "cafesocial"."client_settings";--> statement-breakpoint
DROP TABLE "cafesocial"."partners";
