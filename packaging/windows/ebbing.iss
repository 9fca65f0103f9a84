; Inno Setup's recipe for an installer of dist\ebbing. It needs no administrator.
; iscc /DVersion=0.1.0 packaging\windows\ebbing.iss
[Setup]
AppId=app.ebbing
AppName=Ebbing
AppVersion={#Version}
DefaultDirName={autopf}\Ebbing
DisableProgramGroupPage=yes
PrivilegesRequired=lowest
ArchitecturesAllowed=x64compatible
ArchitecturesInstallIn64BitMode=x64compatible
ChangesAssociations=yes
SourceDir=..\..
LicenseFile=LICENSE
OutputDir=dist
OutputBaseFilename=Ebbing-{#Version}-setup
UninstallDisplayIcon={app}\ebbing-window.exe

[Files]
Source: "dist\ebbing\*"; DestDir: "{app}"; Flags: recursesubdirs ignoreversion

[Icons]
Name: "{autoprograms}\Ebbing"; Filename: "{app}\ebbing-window.exe"

[Registry]
Root: HKA; Subkey: "Software\Classes\.ebbing"; ValueType: string; ValueData: "Ebbing.Store"; Flags: uninsdeletevalue
Root: HKA; Subkey: "Software\Classes\Ebbing.Store"; ValueType: string; ValueData: "Ebbing store"; Flags: uninsdeletekey
Root: HKA; Subkey: "Software\Classes\Ebbing.Store\DefaultIcon"; ValueType: string; ValueData: "{app}\ebbing-window.exe,0"
Root: HKA; Subkey: "Software\Classes\Ebbing.Store\shell\open\command"; ValueType: string; ValueData: """{app}\ebbing-window.exe"" open --from-desktop ""%1"""
