# SPDX-License-Identifier: GPL-2.0
# Merges layers of settings for each host of a fleet, and renders its configuration files.
with builtins;
let
  hosts = ceil (1800.0 * fromJSON (getEnv "SCALE"));

  merge = zipAttrsWith (_: values:
    if all isAttrs values then merge values
    else if all isList values then concatLists values
    else elemAt values (length values - 1));

  services = genList (number: "service${toString number}") 40;
  forServices = settings: { services = listToAttrs (map (name: {
    inherit name;
    value = settings name;
  }) services); };

  layers = [
    (host: forServices (name: {
      unit = { description = "The ${name} daemon"; after = [ "network.target" ]; };
      run = { command = "/bin/${name} --host ${host.name}"; user = name; restart = true; };
      limits = { files = 1024; memory = "1G"; };
    }))
    (host: forServices (name: {
      unit.after = [ "logging.target" ];
      environment = { LOG = "/var/log/${host.name}/${name}"; RACK = host.number / 20; };
    }))
    (host: if bitAnd host.number 1 == 0 then { } else forServices (_: { limits.files = 65536; }))
  ];

  show = value:
    if isBool value then (if value then "yes" else "no")
    else replaceStrings [ "\"" "$" ] [ "\\\"" "$$" ] (toString value);
  mapLines = f: set: concatStringsSep "\n" (attrValues (mapAttrs f set));
  toIni = mapLines (section: keys: "[${section}]\n" + mapLines (key: value: "${key}=${show value}") keys);

  configure = number:
    let
      host = { inherit number; name = "host${toString number}"; };
      settings = merge (map (layer: layer host) layers);
    in hashString "sha256" (mapLines (_: toIni) settings.services);
in hashString "sha256" (toString (genList configure hosts))
