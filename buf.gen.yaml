version: v2
inputs:
  - directory: proto
plugins:
  - local: protoc-gen-ts_proto
    out: src/generated
    strategy: all
    opt:
      - outputServices=grpc-js
      - env=node
      - esModuleInterop=true
      - importSuffix=.js
      - stringEnums=true
      - enumsAsLiterals=true
      - unrecognizedEnum=false
      - outputJsonMethods=false
      - useExactTypes=false
