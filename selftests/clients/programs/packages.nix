# SPDX-License-Identifier: GPL-2.0
# A package set with overlays: hashes the recipe of each package, for several platforms.
with builtins;
let
  count = ceil (12000.0 * fromJSON (getEnv "SCALE"));
  platforms = [ "x86_64" "aarch64" "riscv64" "armv7l" "powerpc64le" "i686" ];

  fix = f: let self = f self; in self;
  extend = base: overlay: self: let super = base self; in super // overlay self super;
  nameOf = number: "package-${toString number}";
  unique = foldl' (seen: item: if elem item seen then seen else seen ++ [ item ]) [ ];

  makePackage = arguments:
    let
      recipe = { phases = [ "unpack" "configure" "build" "install" ]; } // arguments // {
        inputs = map (input: input.path) arguments.inputs;
        flags = concatStringsSep " "
          (arguments.flags ++ map (input: "-I${input.path}/include") arguments.inputs);
      };
    in arguments // {
      path = "/store/${substring 0 32 (hashString "sha256" (toJSON recipe))}-${arguments.name}";
      licences = unique ([ arguments.licence ] ++ concatMap (input: input.licences) arguments.inputs);
      override = change: makePackage (arguments // change arguments);
    };

  base = platform: self: listToAttrs (genList (number: rec {
    name = nameOf number;
    value = makePackage {
      inherit name platform;
      version = "${toString (number / 100)}.${toString (bitAnd number 15)}";
      licence = elemAt [ "mit" "gpl2" "bsd3" "asl20" ] (bitAnd number 3);
      flags = [ "-O2" ];
      inputs = map (divisor: self.${nameOf (number / divisor)})
        (filter (divisor: divisor <= number) [ 2 3 5 7 11 13 ]);
    };
  }) count);

  addFlag = flag: package: package.override (old: { flags = old.flags ++ [ flag ]; });
  harden = self: mapAttrs (_: addFlag "-fstack-protector");
  patchOld = self: mapAttrs (_: package:
    if compareVersions package.version "10.0" < 0 then addFlag "-fcommon" package else package);

  summary = platform:
    let
      packages = attrValues (fix (foldl' extend (base platform) [ harden patchOld ]));
      lines = map (package: "${package.path} ${toString (sort lessThan package.licences)}") packages;
    in hashString "sha256" (concatStringsSep "\n" lines);
in map summary platforms
