import { $, call, guarded, make, row } from "./common.js";

guarded(async () => {
  const { paths, components } = await call("/openapi.json");
  const resolved = (schema) => (schema?.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema);
  const kind = (schema) => {
    if (schema.$ref) return `{${Object.keys(resolved(schema).properties).join(", ")}}`;
    if (schema.anyOf) return schema.anyOf.map(kind).join(" or ");
    if (schema.items) return `[${kind(schema.items)}]`;
    return schema.contentMediaType || schema.format === "binary" ? "file" : schema.type;
  };
  const table = (title, content) => {
    const { properties = {}, required = [] } = resolved(Object.values(content ?? {})[0]?.schema) ?? {};
    const rows = Object.entries(properties).map(([name, field]) => {
      const usual = [undefined, "", null].includes(field.default) || field.items ? "" : ` Default: ${field.default}.`;
      return row(make(required.includes(name) ? "b" : "span", {}, name), kind(field), (field.description ?? "") + usual);
    });
    const head = make("tr", {}, ...[title, "Type", "Meaning"].map((name) => make("th", {}, name)));
    return make("table", {}, make("thead", {}, head), make("tbody", {}, ...rows));
  };
  $("example").textContent = `curl -F image=@kitchen.jpg -F target=mug ${location.origin}/api/predict`;
  $("routes").append(...Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, route]) =>
    make("section", { class: "card" },
      make("h2", {}, make("span", { class: "badge" }, method.toUpperCase()), " ", make("code", {}, path)),
      make("p", {}, ...route.description.split("`").map((part, index) => (index % 2 ? make("code", {}, part) : part))),
      table("Field", route.requestBody?.content),
      table("Answer", route.responses[200].content)))));
})();
